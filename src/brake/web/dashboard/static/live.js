// Keeps the page current, and sends its forms. The token lives in this tab's sessionStorage, which no other port
// can read.
import { guardClicks, shifting } from "./aim.js";
import { redraw } from "./redraw.js";

const POLL_MS = 2000;
const LATE_ACTION_MS = 1000;
const LATE_PAGE_MS = 3000;
const PATIENCE_MS = 30000;
const notice = document.getElementById("notice");
const offline = document.getElementById("offline");
const lateForms = new Set();
let pageIsLate = false;
let poll, pollTimer, noticeTimer;

function send(url, { token = sessionStorage.token, abort = new AbortController(), ...options } = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  setTimeout(() => abort.abort(), PATIENCE_MS);
  return fetch(url, { ...options, headers, signal: abort.signal });
}

/** `tone` is "", "warning" or "failed". What is between backticks is shown as code, and all of it stays text. */
function tell(message, tone = "", { stays = false } = {}) {
  const code = (text) => Object.assign(document.createElement("code"), { textContent: text });
  notice.replaceChildren(...message.split(/`([^`]+)`/).map((text, place) => (place % 2 ? code(text) : text)));
  notice.className = tone;
  clearTimeout(noticeTimer);
  if (!stays) noticeTimer = setTimeout(() => notice.replaceChildren(), tone ? 15000 : 6000);
}

function showIfLost() {
  offline.hidden = !pageIsLate && !lateForms.size;
  const state = document.querySelector("#top .state");
  if (offline.hidden || !state) return;
  state.textContent = "Not answering";
  state.className = "state lost";
}

const reveal = () => document.body.classList.remove("arriving");

function setPageLate(late) {
  pageIsLate = late;
  showIfLost();
}

async function refresh() {
  clearTimeout(pollTimer);
  poll?.abort();
  const abort = (poll = new AbortController());
  const lateTimer = setTimeout(setPageLate, LATE_PAGE_MS, true);
  try {
    const response = await send(location.pathname + location.search, { abort });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (sessionStorage.token && [401, 403].includes(response.status)) {
      delete sessionStorage.token;
      tell("You were signed out: the token has expired or was revoked.", "failed");
      return void refresh();
    }
    shifting(() => redraw(document.getElementById("page"), fresh.getElementById("page")));
    reveal();
    document.title = fresh.title;
    setPageLate(false);
  } catch {
    if (abort !== poll) return;
    setPageLate(true);
  } finally {
    clearTimeout(lateTimer);
  }
  if (!document.hidden) pollTimer = setTimeout(refresh, POLL_MS);
}

const post = (form, button, token) =>
  send(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, button)), token });

async function signIn(form) {
  const token = form.elements.token.value.trim();
  if (!/^[\w-]+$/.test(token) || !(await send("/v1/org", { token })).ok) {
    return tell("That is not an admin or viewer token, or it has expired.", "failed");
  }
  sessionStorage.token = token;
  form.reset();
  tell("Signed in.");
}

async function signOut(form) {
  const { token } = sessionStorage;
  delete sessionStorage.token; // First, so that the tab is signed out even if no answer comes.
  const response = await post(form, null, token);
  if (response.status >= 500) return tell(unanswered(form), "failed", { stays: true });
  tell(response.ok ? (await response.json()).message : "Signed out.");
}

async function act(form, button) {
  const response = await post(form, button);
  const { message, warning } = await response.json();
  if (response.ok) tell(warning ? `${message} ${warning}` : message, warning ? "warning" : "");
  else tell(isKill(form) ? `The kill has not taken effect. ${message}` : message, "failed");
  if (response.ok) for (const field of form.querySelectorAll("input[name=amount]")) field.value = "";
  if (response.ok || response.status === 409) shifting(() => close(form.closest("details")));
}

const isKill = (form) => form.action.endsWith("/kill");

function unanswered(form) {
  if ("signOut" in form.dataset) {
    return "This tab is signed out, but Brake has not revoked its token. Use `brake tokens revoke`.";
  }
  if (!isKill(form)) return "Brake has not answered, so that may not have been done. Check with `brake status`.";
  const target = form.elements.target.value;
  const command = target === "org" ? "brake kill" : `brake kill '${target.replaceAll("'", "'\\''")}'`;
  return `The kill has not taken effect, as far as this page knows: Brake is not answering. Run \`${command}\` in a terminal.`;
}

async function submit(form, button) {
  const giveWarning = () => tell(unanswered(form), "failed", { stays: true });
  const lateTimer = setTimeout(() => {
    lateForms.add(form);
    showIfLost();
    giveWarning();
  }, LATE_ACTION_MS);
  form.classList.add("sending");
  if (isKill(form)) tell("Sending the kill. It has not taken effect yet.", "warning", { stays: true });
  try {
    await ("signIn" in form.dataset ? signIn : "signOut" in form.dataset ? signOut : act)(form, button);
  } catch {
    setPageLate(true);
    giveWarning();
  }
  clearTimeout(lateTimer);
  lateForms.delete(form);
  form.classList.remove("sending");
  refresh();
}

function close(menu) {
  if (!menu) return;
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.open = false;
}

async function redeemTicket() {
  const token = /^#ticket=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const response = await send("/v1/tickets/redeem", { method: "POST", token });
  if (response.ok) sessionStorage.token = (await response.json()).token;
  else tell("That sign-in link has been used or has expired. Run `brake dashboard` again.", "failed");
}

guardClicks(() => tell("The page moved under that click, so nothing was done. Check the row, and click again.", "warning"));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!form.classList.contains("sending")) submit(form, event.submitter);
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  if (event.target.matches("[data-span]")) {
    event.preventDefault();
    history.replaceState(null, "", event.target.href);
    refresh();
  } else if (event.target.matches("details.menu:not([open]) > summary")) {
    event.preventDefault();
    event.target.parentNode.open = true;
    event.target.parentNode.querySelector("input:not([type=hidden])").focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") close(document.querySelector("details.menu[open]"));
});

const begin = () => redeemTicket().finally(refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
window.addEventListener("hashchange", begin);
// A navigation sends no token, so what it brought is the signed-out view.
if (sessionStorage.token || location.hash.startsWith("#ticket=")) document.body.classList.add("arriving");
setTimeout(reveal, LATE_PAGE_MS);
begin();
