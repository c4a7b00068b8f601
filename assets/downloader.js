// Panel renders a tab anew at each visit and keeps the earlier handlers, so all hear each reply.
const saved = new WeakSet();

export function render({ model }) {
  const frame = document.createElement("span");
  frame.className = "downloads";
  const buttons = model.labels.map((label) => {
    const button = frame.appendChild(document.createElement("button"));
    Object.assign(button, { className: "plain", textContent: label });
    button.onclick = () => {
      setBusy(true);
      model.send_msg({ label });
    };
    return button;
  });
  const setBusy = (busy) => buttons.forEach((button) => (button.disabled = busy));

  model.on("msg:custom", (reply) => {
    const { name, data } = reply;
    setBusy(false);
    if (!name || saved.has(reply)) return;
    saved.add(reply);
    const text = atob(data);
    const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  });
  return frame;
}
