// Changes only what differs between the page and a fresh copy, so that focus, open menus and half-typed forms stay.

const OWN_ATTRIBUTES = ["open", "tabindex"];

// By attribute, since a form's fields shadow its properties.
const idOf = (node) => node.getAttribute?.("id") ?? node.getAttribute?.("data-key") ?? null;

export function redraw(page, fresh) {
  const around = [];
  for (let node = document.activeElement; page.contains(node); node = node.parentNode) around.push(node);
  morph(page, fresh);
  // Focus goes to what held the control that has gone. On a neighbouring button, a second Enter would press it.
  const nearest = around.find((node) => node.isConnected);
  if (nearest === around[0]) return;
  nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  // An open Raise keeps the cap as it was first seen, so that sending it again cannot add twice.
  if (node.matches("details[open] [name=seen], form.sending")) return;
  for (const name of node.getAttributeNames()) {
    if (!OWN_ATTRIBUTES.includes(name) && !fresh.hasAttribute(name)) node.removeAttribute(name);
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
