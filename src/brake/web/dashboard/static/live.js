// Keeps the page current: fetches it again, and changes only what differs, so that focus, open menus and
// half-typed forms stay. The token lives in this tab's sessionStorage, which no other port can read.
"use strict";

const POLL_MS = 2000;
const PATIENCE_MS = 30000;
const notice = document.getElementById("notice");
const offline = document.getElementById("offline");
let latest = 0;
let pollTimer, noticeTimer;

function send(url, options = {}, token = sessionStorage.token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return fetch(url, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
}

function tell(message, failed = false) {
  notice.textContent = message;
  notice.className = failed ? "failed" : "";
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), failed ? 15000 : 6000);
}

// By attribute, since a form's fields shadow its properties.
const idOf = (node) => node.getAttribute?.("id") ?? null;

function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const unused = [...node.childNodes];
  const children = [...fresh.childNodes].map((wanted) => {
    const place = unused.findIndex((old) => old.nodeName === wanted.nodeName && idOf(old) === idOf(wanted));
    if (place < 0) return wanted;
    const [old] = unused.splice(place, 1);
    morph(old, wanted);
    return old;
  });
  unused.forEach((old) => old.remove());
  // Moving an element takes its focus, so the others move around the one that has it.
  let next = null;
  for (const child of children.reverse()) {
    const stays = child.parentNode === node && (child.contains(document.activeElement) || child.nextSibling === next);
    if (stays) while (child.nextSibling !== next && child.nextSibling) child.nextSibling.remove();
    else node.insertBefore(child, next);
    next = child;
  }
}

async function refresh() {
  const turn = ++latest;
  clearTimeout(pollTimer);
  try {
    const response = await send(location.pathname + location.search);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn !== latest) return;
    if (sessionStorage.token && [401, 403].includes(response.status)) {
      delete sessionStorage.token;
      tell("You were signed out: the token has expired or was revoked.", true);
      return refresh();
    }
    morph(document.getElementById("page"), fresh.getElementById("page"));
    document.title = fresh.title;
    offline.hidden = true;
  } catch {
    if (turn !== latest) return;
    offline.hidden = false;
  }
  if (!document.hidden) pollTimer = setTimeout(refresh, POLL_MS);
}

async function signIn(form) {
  const token = form.elements.token.value.trim();
  if (!/^[\w-]+$/.test(token) || !(await send("/v1/org", {}, token)).ok) {
    return tell("That is not an admin or viewer token, or it has expired.", true);
  }
  sessionStorage.token = token;
  form.reset();
  tell("Signed in.");
}

async function act(form) {
  const response = await send(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  tell((await response.json()).message, !response.ok);
  if (!response.ok) return;
  form.reset();
  close(form.closest("details"));
}

function close(menu) {
  if (!menu) return;
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.open = false;
}

async function redeemTicket() {
  const ticket = /^#ticket=(\w+)$/.exec(location.hash)?.[1];
  if (!ticket) return;
  history.replaceState(null, "", location.pathname + location.search);
  const response = await send("/v1/tickets/redeem", { method: "POST" }, ticket);
  if (response.ok) sessionStorage.token = (await response.json()).token;
  else tell("That sign-in link has been used or has expired. Run `brake dashboard` again.", true);
}

const sending = new WeakSet(); // A double click must not raise a cap twice.

document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  try {
    await ("signIn" in form.dataset ? signIn(form) : act(form));
  } catch {
    tell("Brake did not answer, so that may not have been done. The `brake` command works without a server.", true);
  }
  sending.delete(form);
  refresh();
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  if (event.target.matches("[data-sign-out]")) {
    delete sessionStorage.token;
    refresh();
  } else if (event.target.matches("[data-span]")) {
    event.preventDefault();
    history.replaceState(null, "", event.target.href);
    refresh();
  } else if (event.target.matches("details:not([open]) > summary")) {
    event.preventDefault();
    event.target.parentNode.open = true;
    event.target.parentNode.querySelector("input:not([type=hidden])").focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") close(document.querySelector("details[open]"));
});

const begin = () => redeemTicket().finally(refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
window.addEventListener("hashchange", begin);
begin();
