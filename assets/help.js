const POINTER_DELAY_MS = 600;

export function render() {
  const bubble = document.body.appendChild(document.createElement("div"));
  Object.assign(bubble, { id: "help", role: "tooltip", hidden: true });
  bubble.style.cssText = `position: fixed; z-index: 9999; max-width: 300px; padding: 6px 9px;
    border-radius: 5px; background: #39434f; color: white; font: 12px/1.35 Roboto, sans-serif;
    pointer-events: none`;
  let timer;

  function hide() {
    clearTimeout(timer);
    bubble.hidden = true;
  }

  function show(control) {
    const quoted = getComputedStyle(control).getPropertyValue("--help").trim();
    const text = quoted && JSON.parse(quoted);
    if (!text) return;
    control.setAttribute("aria-description", text);
    Object.assign(bubble, { textContent: text, hidden: false });
    const { left, top, bottom } = control.getBoundingClientRect();
    const fitsBelow = bottom + bubble.offsetHeight + 12 < innerHeight;
    bubble.style.left = `${Math.min(left, innerWidth - 320)}px`;
    bubble.style.top = `${fitsBelow ? bottom + 8 : top - bubble.offsetHeight - 8}px`;
  }

  // Events that stay within a shadow root never reach the document, but these two kinds do.
  let hovered;
  document.addEventListener("pointermove", (event) => {
    const [control] = event.composedPath();
    if (control === hovered) return;
    hovered = control;
    hide();
    timer = setTimeout(show, POINTER_DELAY_MS, control);
  });
  document.addEventListener("keyup", (event) => {
    hide();
    if (event.key === "Tab") show(event.composedPath()[0]);
  });
  for (const kind of ["pointerdown", "wheel"]) document.addEventListener(kind, hide, true);
  return document.createElement("span");
}
