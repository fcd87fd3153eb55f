import { addToken, fetchJson, getElement, sleep } from "./shared.js";

const canvas = getElement("frame");
const isBare = new URLSearchParams(location.search).has("bare");
let changeCount = 0;
let changeError = "";

async function streamFrames() {
  for (let frameNumber = ""; ; ) {
    const split = Number(getElement("compare").value);
    try {
      const response = await fetch(addToken(`/frame?after=${frameNumber}${split ? "&compare" : ""}`));
      if (!response.ok) throw new Error(response.statusText);
      if (response.status === 204) continue;
      frameNumber = canvas.dataset.frame = response.headers.get("X-Frame");
      drawFrame(await createImageBitmap(await response.blob()), split);
    } catch {
      await sleep(500);
    }
  }
}

/** With a split, the bitmap has the source below the stylized frame. */
function drawFrame(bitmap, split) {
  const width = bitmap.width;
  const height = split ? bitmap.height / 2 : bitmap.height;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.drawImage(bitmap, 0, 0);
  if (split) {
    const edge = Math.round(width * split);
    context.drawImage(bitmap, 0, height, edge, height, 0, 0, edge, height);
    context.fillStyle = "white";
    context.fillRect(edge - 1, 0, 2, height);
  }
  bitmap.close();
}

async function syncState(changes) {
  const changeNumber = changes ? ++changeCount : changeCount;
  if (changes && !changes.prefetch) changeError = "";
  try {
    const state = await fetchJson("/state", changes);
    // A response to an earlier request would revert a slider.
    if (changeNumber === changeCount) renderState(state);
  } catch (error) {
    // fetch() rejects with a TypeError if the server does not answer.
    if (error instanceof TypeError) setStatus("steadybrush has stopped. Start it again, and this page will carry on.");
    else if (changes) changeError = error.message;
    else setStatus(error.message);
  }
}

function renderState(state) {
  const styleList = getElement("styles");
  if (!styleList.children.length) styleList.append(...state.styles.map(createStyleButton));
  for (const button of styleList.children) button.ariaPressed = button.value === state.style;
  styleList.classList.toggle("changing", state.changing);

  for (const slider of ["strength", "brush_size"].map(getElement)) {
    if (!slider.matches(":active")) slider.value = state[slider.id];
  }
  updateSliderLabels();
  getElement("keep_colors").checked = state.keep_colors;
  getElement("record").ariaPressed = state.recording;
  getElement("record").textContent = state.recording ? "Stop" : "Record";
  getElement("source").textContent = state.source;
  getElement("statistics").textContent = `${Math.round(state.fps)} fps · ${Math.round(state.latency_ms)} ms`;

  const recorded = state.recorded_to && `${state.recording ? "Recording to" : "Saved"} ${state.recorded_to}`;
  const lowered = state.lowered_to && `Stylizing at ${state.lowered_to.join("×")} to keep up`;
  getElement("notice").textContent = [changeError || state.recording_error || recorded, lowered].filter(Boolean).join("\n");
  setStatus(state.connected ? (canvas.dataset.frame ? "" : "Starting…") : "Reconnecting…");
}

function createStyleButton({ name, bundled }) {
  const button = getElement("style").content.firstElementChild.cloneNode(true);
  button.value = button.title = button.querySelector("span").textContent = name;
  if (bundled) button.querySelector("img").src = addToken(`/thumbnails/${encodeURIComponent(name)}`);
  button.onclick = () => syncState({ style: name });
  // A pointer that rests on a style is likely to select it, so it is precompiled.
  let timer;
  button.onpointerenter = () => (timer = setTimeout(syncState, 120, { prefetch: name }));
  button.onpointerleave = () => clearTimeout(timer);
  return button;
}

function updateSliderLabels() {
  getElement("strength-value").textContent = `${Math.round(getElement("strength").value * 100)}%`;
  getElement("brush_size-value").textContent = `${getElement("brush_size").value}×`;
}

function setStatus(message) {
  Object.assign(getElement("status"), { textContent: message, hidden: !message });
}

getElement("strength").oninput = ({ target }) => syncState({ strength: Number(target.value) });
getElement("brush_size").oninput = updateSliderLabels;
getElement("brush_size").onchange = ({ target }) => syncState({ brush_size: Number(target.value) });
getElement("keep_colors").onchange = ({ target }) => syncState({ keep_colors: target.checked });
getElement("record").onclick = ({ target }) => syncState({ recording: target.ariaPressed !== "true" });
getElement("bare").href = `${addToken("/")}&bare`;
getElement("snapshot").href = addToken("/snapshot");
document.body.classList.toggle("bare", isBare);

streamFrames();
while (!isBare) {
  await syncState();
  await sleep(400);
}
