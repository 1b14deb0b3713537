// Lets a click act only on the control that it was aimed at. It stops the second half of a double click or tap,
// and a click on a control that has just taken the place of another. The keyboard needs neither: it follows focus.

const CONTROLS = "button, summary, a[href]";
const DOUBLE_MS = 500;
const DOUBLE_PX = 30;
const REACTION_MS = 1000;

let mouse = null;
let pressed = null; // The last click on a button.
let vacated = []; // Where controls were before they moved or went.

const within = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
// A resting mouse is still aimed at what was under it, however long ago that moved.
const stands = (place) => place.scrollY === scrollY && (place.aimedAt || performance.now() - place.at < REACTION_MS);
const isShown = (control) => !control.closest(".arriving, details:not([open]) > :not(summary)");

/** Runs something that may move controls. */
export function shifting(change) {
  const controls = [...document.querySelectorAll(CONTROLS)].filter(isShown);
  const before = controls.map((control) => ({ control, box: control.getBoundingClientRect() }));
  change();
  vacated = vacated.filter(stands);
  for (const { control, box } of before) {
    const now = control.getBoundingClientRect();
    if (isShown(control) && now.top === box.top && now.left === box.left) continue;
    const aimedAt = mouse && within(box, mouse) && control !== pressed?.control;
    vacated.push({ control, box, aimedAt, scrollY, at: performance.now() });
  }
}

function isRepeat(click) {
  if (!pressed?.mayRepeat) return false;
  const near = Math.hypot(click.x - pressed.x, click.y - pressed.y) < DOUBLE_PX;
  return click.detail > 1 || (near && click.timeStamp - pressed.at < DOUBLE_MS);
}

function isStray(click, control) {
  if (control.closest("details[open]")) return false; // A menu that the person opened lies over other controls.
  return vacated.some((place) => place.control !== control && stands(place) && within(place.box, click));
}

export function guardClicks(onStray) {
  const guard = (click) => {
    if (!click.detail) return;
    const control = click.target.closest(CONTROLS);
    const repeat = isRepeat(click);
    if (repeat || (control && isStray(click, control))) {
      click.preventDefault();
      click.stopPropagation();
      if (repeat) return;
      vacated = [];
      onStray();
    }
    const mayRepeat = control?.matches("button");
    pressed = { control, mayRepeat, x: click.x, y: click.y, at: click.timeStamp };
  };
  document.addEventListener("click", guard, { capture: true });
  document.addEventListener("mousedown", (press) => isRepeat(press) && press.preventDefault()); // It would take focus.
  document.addEventListener("input", () => pressed && (pressed.mayRepeat = false));
  document.addEventListener("pointermove", (move) => {
    mouse = move.pointerType === "mouse" ? { x: move.x, y: move.y } : null;
    for (const place of vacated) place.aimedAt &&= within(place.box, move);
  });
}
