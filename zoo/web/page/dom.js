// Helpers that write to the document. Strings are always shown as text, never as HTML.

export const $ = (id) => document.getElementById(id);

/** Writes only on a change, so that a screen reader does not repeat itself. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Fills a table from [heading, value] pairs. */
export function setRows(table, rows) {
  table.replaceChildren();
  for (const [heading, value] of rows) {
    const row = table.insertRow();
    row.appendChild(document.createElement("th")).textContent = heading;
    row.insertCell().textContent = value;
  }
}

/** Calls `action` when the button is pressed, whatever other fingers do, and on the keyboard's click. */
export function onPress(button, action) {
  button.addEventListener("pointerdown", action);
  button.addEventListener("click", (event) => event.detail === 0 && !event.pointerType && action());
}

/** A server's message as a sentence. */
export function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

/** A new element with these properties and children, of which strings are text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
