import { addToken, fetchJson, getElement } from "./shared.js";

const SIDES = ["left", "right"];
const PROMPTS = {
  stability: ["Which video is steadier?", "In a steady one, the strokes stay on things and do not flicker."],
  quality: ["Which frame is more like the painting?", "Judge the style, and not the scene."],
};
const MAX_DRIFT_SECONDS = 0.02;
// A double click, tap or key press must not vote on the next pair before it has been seen.
const MIN_VIEWING_MILLISECONDS = 600;
let voter, trial, focusedButton;
let videos = [];
let isStacked = false;
let isMediaWide = true;
let isLoading = false;

/** Send a vote, a skip or nothing, and show the trial that the server returns. */
async function requestTrial(answer) {
  if (isLoading) return;
  isLoading = true;
  setVotingEnabled(false);
  getElement("failure").hidden = true;
  let hasResponse = false;
  try {
    const isSignIn = !trial;
    trial = await fetchJson("/trial", { voter, ...answer });
    hasResponse = true;
    showProgress(isSignIn);
    if (trial.task) await showTrial();
  } catch (error) {
    const message = error instanceof TypeError ? "The study's server does not respond" : error.message;
    getElement("error").textContent = `${message}.`;
    getElement("retry").hidden = !trial;
    getElement("skip").hidden = !hasResponse;
    getElement("failure").hidden = false;
  } finally {
    isLoading = false;
  }
}

function showProgress(isSignIn) {
  const { done, total, task } = trial;
  videos = [];
  for (const side of SIDES) getElement(`${side}-view`).replaceChildren();
  getElement("welcome").hidden = true;
  getElement("trial").hidden = !task;
  getElement("progress").textContent = `${done} of ${total} done`;
  getElement("identity").hidden = false;
  getElement("voter-name").textContent = trial.voter;
  const isReturningVoter = isSignIn && done > 0;
  getElement("resumed").hidden = !isReturningVoter;
  getElement("resumed").textContent =
    `“${trial.voter}” has already voted on ${done} of ${total} pairs. Names ignore letter case. ` +
    "If those votes are not yours, choose “Not you?” and enter another name.";
  getElement("thanks").hidden = Boolean(task);
  const skippedText = done < total ? ` You skipped ${total - done}.` : "";
  getElement("thanks").textContent = isReturningVoter
    ? "There are no more pairs for this name."
    : `That is all of them.${skippedText} Thank you.`;
}

async function showTrial() {
  const isVideo = trial.task === "stability";
  [getElement("question").textContent, getElement("hint").textContent] = PROMPTS[trial.task];
  getElement("painting").hidden = isVideo;
  try {
    if (!isVideo) getElement("painting").src = addToken(`${trial.media}/painting`);
    const [, ...elements] = await Promise.all([
      isVideo || getElement("painting").decode(),
      ...SIDES.map((side) => loadMedia(isVideo, addToken(`${trial.media}/${side}`))),
    ]);
    const [first] = elements;
    isMediaWide = isVideo ? first.videoWidth >= first.videoHeight : first.naturalWidth >= first.naturalHeight;
    updateLayout();
    SIDES.forEach((side, index) => getElement(`${side}-view`).replaceChildren(elements[index]));
    if (isVideo) {
      videos = elements;
      first.onended = () => playFromStart().catch(ignoreAbort);
      first.ontimeupdate = synchronizeVideos;
      await playFromStart();
    }
  } catch (cause) {
    throw new Error("This pair did not load", { cause });
  }
  await new Promise((resolve) => setTimeout(resolve, MIN_VIEWING_MILLISECONDS));
  setVotingEnabled(true);
}

function loadMedia(isVideo, url) {
  const element = document.createElement(isVideo ? "video" : "img");
  return new Promise((resolve, reject) => {
    element[isVideo ? "oncanplaythrough" : "onload"] = () => resolve(element);
    element.onerror = reject;
    Object.assign(element, { muted: true, playsInline: true, preload: "auto", src: url });
  });
}

/** In a portrait window, landscape media are larger when one is above the other. */
function updateLayout() {
  isStacked = isMediaWide && innerHeight > innerWidth;
  getElement("pair").classList.toggle("stacked", isStacked);
  getElement("left").textContent = isStacked ? "↑ Top" : "← Left";
  getElement("right").textContent = isStacked ? "Bottom ↓" : "Right →";
}

function playFromStart() {
  for (const video of videos) video.currentTime = 0;
  return Promise.all(videos.map((video) => video.play()));
}

/** A vote removes the videos, which rejects any pending play(). */
function ignoreAbort(error) {
  if (error.name !== "AbortError") throw error;
}

/** Adjusts the playback rate, because a seek would look like a flicker on one side. */
function synchronizeVideos() {
  const [left, right] = videos;
  if (!left) return;
  const drift = left.currentTime - right.currentTime;
  right.playbackRate = Math.abs(drift) > MAX_DRIFT_SECONDS ? 1 + 0.1 * Math.sign(drift) : 1;
}

/** A disabled button loses the keyboard focus, so it is restored afterward. */
function setVotingEnabled(enabled) {
  const buttons = SIDES.map(getElement);
  if (!enabled) focusedButton = buttons.find((button) => button.matches(":focus-visible"));
  for (const button of buttons) button.disabled = !enabled;
  if (enabled) focusedButton?.focus();
}

for (const side of SIDES) {
  // `detail` is the click count. The system's double-click interval may exceed the viewing time.
  getElement(side).onclick = ({ detail }) => {
    if (detail !== 2) requestTrial({ trial: trial.id, side });
  };
}
getElement("retry").onclick = () => requestTrial();
getElement("skip").onclick = () => requestTrial({ trial: trial.id, skip: true });
addEventListener("resize", updateLayout);
addEventListener("keydown", (event) => {
  // A held Enter key would activate the focused button repeatedly.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const keys = isStacked ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"];
  const side = SIDES[keys.indexOf(event.key)];
  if (side) getElement(side).click();
});
getElement("welcome").onsubmit = (event) => {
  event.preventDefault();
  voter = getElement("voter").value;
  requestTrial();
};
