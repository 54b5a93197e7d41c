// Building and updating the DOM. Strings only ever become text nodes, so text from DICOM stays text.

const SVG_TAGS = new Set(["svg", "g", "image", "polyline", "rect", "text", "path"]);
const LIVE_PROPERTIES = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown", "onpointerenter"];

/** An element. `h("p.note.small", {title}, "text", [more])`; children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/**
 * Makes `parent` hold `children`, changing as little as it can. Results arrive while the reader works,
 * and must not take away the focus, half-typed text or an opened section.
 */
export function render(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const unused = [...parent.childNodes];
  const nodes = wanted.map((fresh) => {
    const index = unused.findIndex((old) => identity(old) === identity(fresh));
    return index < 0 ? fresh : update(unused.splice(index, 1)[0], fresh);
  });
  unused.forEach((node) => node.remove());
  nodes.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}

function identity(node) {
  return `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;
}

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // Typed text gives way only to a new stored value.
  if (old instanceof HTMLInputElement && old.defaultValue !== fresh.defaultValue) old.value = fresh.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of LIVE_PROPERTIES) old[name] = fresh[name];
  render(old, [...fresh.childNodes]);
  return old;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** A handler for a form's `onsubmit`, which is given the form's values by name. */
export function submitted(handle) {
  return (event) => {
    event.preventDefault();
    return handle(Object.fromEntries(new FormData(event.target)), event.target);
  };
}
