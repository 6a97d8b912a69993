// All versions of a recording play at once, from the same instant. Switching only moves the gain from one to another,
// so it can neither leave a gap nor lose the place.

const FADE_S = 0.004;  // The time constant of a switch: too short to hear, and long enough not to click.
const LEAD_S = 0.03;  // How far ahead the start is set, so that every version makes it.
const STEP_S = 2;

const [picker, button, slider, clock, failure] =
  ["recording", "play", "position", "time", "failure"].map((id) => document.getElementById(id));
const sections = [...document.querySelectorAll("section")];
const context = new AudioContext();

let radios = [];  // Of the recording that is shown.
let buffers = [];  // Their sound, once it is decoded.
let voices = [];  // A source and a gain for each, while they play.
let startedAt = 0;  // On the context's clock.
let startedFrom = 0;  // In the recording, in seconds.

const duration = () => buffers[0].duration;
const isPlaying = () => voices.length > 0;
const place = () => (startedFrom + (isPlaying() ? Math.max(context.currentTime - startedAt, 0) : 0)) % duration();

async function open(section) {
  pause();
  for (const each of sections) each.hidden = each !== section;
  const opened = radios = [...section.querySelectorAll("input")];
  [buffers, startedFrom, failure.hidden] = [[], 0, true];
  draw();
  try {
    const decoded = await Promise.all(opened.map((radio) => decode(radio.dataset.flac)));
    if (opened === radios) buffers = decoded;  // Else another recording was picked meanwhile.
  } catch (error) {
    [failure.textContent, failure.hidden] = [`This browser cannot decode the audio: ${error.message}`, false];
  }
  draw();
}

function decode(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return context.decodeAudioData(bytes.buffer);
}

function play() {
  context.resume();
  startedAt = context.currentTime + LEAD_S;
  voices = buffers.map((buffer) => {
    const source = new AudioBufferSourceNode(context, { buffer, loop: true });
    const fader = new GainNode(context, { gain: 0 });
    source.connect(fader).connect(context.destination);
    source.start(startedAt, startedFrom);
    return { source, gain: fader.gain };
  });
  soundTheChosen(startedAt);
}

function pause() {
  if (!isPlaying()) return;
  startedFrom = place();
  const now = context.currentTime;
  for (const { source, gain } of voices) {
    gain.cancelScheduledValues(now).setTargetAtTime(0, now, FADE_S);
    source.stop(now + LEAD_S);
  }
  voices = [];
}

function soundTheChosen(when = Math.max(context.currentTime, startedAt)) {
  voices.forEach(({ gain }, i) => gain.setTargetAtTime(radios[i].checked ? 1 : 0, when, FADE_S));
}

function toggle() {
  if (isPlaying()) pause();
  else play();
  draw();
}

function seek(seconds) {
  const wasPlaying = isPlaying();
  pause();
  startedFrom = Math.min(Math.max(seconds, 0), duration() - FADE_S);
  if (wasPlaying) play();
  draw();
}

function choose(radio) {
  if (!radio) return;
  radio.checked = true;
  radio.closest("label").scrollIntoView({ block: "nearest" });
  soundTheChosen();
}

function draw() {
  const ready = buffers.length > 0, share = ready ? place() / duration() : 0;
  button.disabled = slider.disabled = !ready;
  setText(button, isPlaying() ? "Pause" : "Play");
  setText(clock, ready ? `${place().toFixed(1)} / ${duration().toFixed(1)} s` : "");
  slider.value = share;
  document.body.style.setProperty("--played", share);
}

// A click that spans a change of its button's text is lost in some browsers.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function animate() {
  if (isPlaying()) draw();
  requestAnimationFrame(animate);
}

function actionFor(key) {
  const chosen = radios.findIndex((radio) => radio.checked);
  if (/^[1-9]$/.test(key)) return () => choose(radios[key - 1]);
  return {
    " ": toggle,
    ArrowUp: () => choose(radios.at(chosen - 1)),
    ArrowDown: () => choose(radios[(chosen + 1) % radios.length]),
    ArrowLeft: () => seek(place() - STEP_S),
    ArrowRight: () => seek(place() + STEP_S),
  }[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event.key), pickerNeedsIt = event.target === picker && /Up|Down/.test(event.key);
  if (!action || !buffers.length || pickerNeedsIt || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (!(event.repeat && action === toggle)) action();
});
// Firefox would click the focused button when the space bar comes up.
button.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
button.addEventListener("click", toggle);
slider.addEventListener("input", () => seek(slider.value * duration()));
picker.addEventListener("change", () => open(sections[picker.selectedIndex]));
document.querySelector("main").addEventListener("change", () => soundTheChosen());

picker.hidden = sections.length < 2;
open(sections[0]);
animate();
