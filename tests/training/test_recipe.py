import pytest

from steadybrush import Recipe, SteadybrushError


@pytest.mark.parametrize(
    ("recipe_fields", "arguments", "library_message", "cli_message"),
    [
        ({"padding": "zero"}, ["--padding", "zero"], "`network='sfn'`", "--network sfn"),
        (
            {"painting_side": 8},
            ["--painting-size", 8],
            "`painting_side` is 8",
            "--painting-size is 8",
        ),
        (
            {"steps": 1, "minutes": 1},
            ["--steps", 1, "--minutes", 1],
            "`steps` and `minutes`",
            "--steps and --minutes",
        ),
    ],
)
def test_errors_name_parameters_and_the_cli_names_flags(
    cli, recipe_fields, arguments, library_message, cli_message
):
    with pytest.raises(SteadybrushError, match=library_message):
        Recipe(**recipe_fields)
    assert cli_message in cli("train", "painting.png", "-o", "mine.onnx", *arguments)[2]


def test_paper_preset_has_the_papers_step_counts():
    recipe = Recipe.paper()
    assert (recipe.steps, round(recipe.steps * recipe.temporal_share)) == (23_456, 3_456)
