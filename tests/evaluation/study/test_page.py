"""The study page, in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect
from support.browser import open_page
from support.servers import run_in_background, wait_until

from steadybrush import study, study_results
from steadybrush.evaluation.study.votes import read_votes

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


def sign_in(page, address, name):
    page.goto(address)
    page.fill("#voter", name)
    page.keyboard.press("Enter")


def wait_for_trial(page, completed_count):
    expect(page.locator("#progress")).to_have_text(f"{completed_count} of 4 done")
    expect(page.locator("#left")).to_be_enabled()


def count_votes(study_directory):
    return len(read_votes(study_directory)[0])


def get_center(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def vote_for_brighter_side(page, completed_count):
    wait_for_trial(page, completed_count)
    left, right = (
        page.evaluate("""() => [...document.querySelectorAll("#pair div > *")].map((element) => {
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.drawImage(element, 0, 0);
        return context.getImageData(0, 0, 1, 1).data[0];
    })""")
    )
    assert abs(left - right) > 100
    page.keyboard.press("ArrowLeft" if left > right else "ArrowRight")
    expect(page.locator("#progress")).to_have_text(f"{completed_count + 1} of 4 done")


def test_voter_resumes_and_never_sees_method_names(page, study_directory):
    responses = []
    page.on("response", lambda response: responses.append(f"{response.url} {response.headers}"))

    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "Voter 1")
        wait_until(lambda: page.evaluate("document.querySelector('video')?.currentTime > 0.2"))
        drift = "([a, b]) => Math.abs(a.currentTime - b.currentTime)"
        wait_until(lambda: page.eval_on_selector_all("video", drift) < 0.04)
        vote_for_brighter_side(page, 0)
        assert [row.votes for row in study_results(study_directory)] == [1, 1]
    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "voter  1")
        vote_for_brighter_side(page, 1)
        expect(page.locator("#painting")).to_be_visible()
        assert "bright" not in page.content() + json.dumps(responses)
        vote_for_brighter_side(page, 2)
        vote_for_brighter_side(page, 3)
        expect(page.locator("#thanks")).to_be_visible()
    overall = [(row.task, row.first, row.share, row.votes) for row in run.result if not row.style]
    assert overall == [("stability", "bright", 1, 2), ("quality", "bright", 1, 2)]


@pytest.mark.parametrize("device", ["mouse", "touch", "keyboard"])
def test_double_activation_casts_one_vote(browser, study_directory, device):
    with (
        run_in_background(study, study_directory) as run,
        open_page(browser, has_touch=True) as page,
    ):
        sign_in(page, run.address, "v1")
        wait_for_trial(page, 0)
        center = get_center(page, "#left")
        activate = {
            "mouse": lambda: page.mouse.click(*center),
            "touch": lambda: page.touchscreen.tap(*center),
            "keyboard": lambda: page.keyboard.press("ArrowLeft"),
        }[device]
        # With the clock paused, the second activation is 400 ms after the next pair appears,
        # however slow the machine is.
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        activate()
        expect(page.locator("#progress")).to_have_text("1 of 4 done")
        wait_until(lambda: page.evaluate("document.querySelector('video')?.currentTime > 0"))
        page.clock.run_for(400)
        activate()
        page.clock.resume()
        expect(page.locator("#left")).to_be_enabled()
        assert count_votes(study_directory) == 1


def test_slow_double_click_casts_one_vote(page, study_directory):
    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "v1")
        wait_for_trial(page, 0)
        page.mouse.click(*get_center(page, "#left"))
        wait_for_trial(page, 1)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(page.locator("#left")).to_be_enabled()
        assert count_votes(study_directory) == 1


def test_arrow_key_with_a_modifier_casts_no_vote(page, study_directory):
    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "v1")
        wait_for_trial(page, 0)
        # Keeps Alt+Left from navigating back.
        page.evaluate("addEventListener('keydown', (event) => event.preventDefault())")
        for modifier in ("Alt", "Control", "Meta", "Shift"):
            page.keyboard.press(f"{modifier}+ArrowLeft")
            expect(page.locator("#left")).to_be_enabled()
            assert count_votes(study_directory) == 0


def test_focus_survives_a_vote_and_a_held_enter_key_votes_once(page, study_directory):
    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "v1")
        wait_for_trial(page, 0)
        page.focus("#left")
        page.keyboard.press("Tab")
        page.keyboard.down("Enter")
        wait_for_trial(page, 1)
        expect(page.locator("#right")).to_be_focused()
        page.keyboard.down("Enter")
        expect(page.locator("#left")).to_be_enabled()
        (vote,), _ = read_votes(study_directory)
        assert vote.chosen == vote.right


def test_reused_name_is_told_whose_votes_exist(page, study_directory):
    with run_in_background(study, study_directory) as run:
        sign_in(page, run.address, "Abc")
        for completed_count in range(4):
            vote_for_brighter_side(page, completed_count)
            expect(page.locator("#resumed")).to_be_hidden()
        sign_in(page, run.address, "ABC")
        expect(page.locator("#resumed")).to_be_visible()
        expect(page.locator("#resumed")).to_contain_text("“abc” has already voted on 4 of 4")
        expect(page.locator("#thanks")).to_have_text("There are no more pairs for this name.")
        page.click("text=Not you? >> nth=0")
        page.fill("#voter", "ABC 2")
        page.keyboard.press("Enter")
        wait_for_trial(page, 0)


def test_trial_that_does_not_load_can_be_skipped(page, study_directory):
    with run_in_background(study, study_directory) as run:
        (path := study_directory / "night" / "dark" / "one.webm").unlink()
        sign_in(page, run.address, "v1")
        for _ in range(4):
            action = page.locator("#skip:visible, #left:enabled")
            action.click()
        expect(page.locator("#thanks")).to_contain_text("You skipped 2.")
        assert "dark" not in page.content()
    assert {vote.clip for vote in read_votes(study_directory)[0]} == {"two"}
    assert sum("v1 skipped" in note and str(path) in note for note in run.notes) == 2


@pytest.mark.parametrize(
    ("context_options", "min_video_width", "min_frame_width"),
    [
        (PHONE, 350, 260),
        (PHONE | {"viewport": {"width": 667, "height": 375}}, 320, 260),
        ({"viewport": {"width": 1280, "height": 650}, "has_touch": True}, 620, 580),
    ],
    ids=["phone", "phone-landscape", "short-window"],
)
def test_media_are_large_and_buttons_are_visible(
    browser, study_directory, context_options, min_video_width, min_frame_width
):
    with (
        run_in_background(study, study_directory) as run,
        open_page(browser, **context_options) as page,
    ):
        sign_in(page, run.address, "v1")
        for completed_count, min_width in enumerate([min_video_width] * 2 + [min_frame_width] * 2):
            wait_for_trial(page, completed_count)
            for side in ("left", "right"):
                expect(page.locator(f"#{side}")).to_be_in_viewport(ratio=0.99)
                element = page.locator(f"#{side}-view > *")
                expect(element).to_be_in_viewport(ratio=0.99)
                box = element.bounding_box()
                assert min(box["width"], box["height"] * 16 / 9) >= min_width
            page.tap("#left")
        expect(page.locator("#thanks")).to_be_visible()


def test_stacked_videos_are_labeled_top_and_bottom(browser, study_directory):
    with run_in_background(study, study_directory) as run, open_page(browser, **PHONE) as page:
        sign_in(page, run.address, "v1")
        wait_for_trial(page, 0)
        assert get_center(page, "#left-view")[1] < get_center(page, "#right-view")[1]
        page.tap("text=Top")
        wait_for_trial(page, 1)
        page.keyboard.press("ArrowDown")
        wait_for_trial(page, 2)
    (first, second), _ = read_votes(study_directory)
    assert (first.chosen, second.chosen) == (first.left, second.right)
