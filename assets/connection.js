const SILENT_TICKS = 10;
const PATIENT_ANSWERS = 4;

export function render({ model, view }) {
  const cover = document.body.appendChild(document.createElement("dialog"));
  Object.assign(cover, { id: "connection", role: "alertdialog" });
  cover.textContent = `The connection to the server is lost, so this page is out of date.
    It reconnects by itself, and your work is kept in its address.`;
  cover.style.cssText = `max-width: 360px; padding: 18px 22px; border: 0; border-radius: 8px;
    border-left: 5px solid #d6453c; outline: 0; font: 15px/1.45 Roboto, sans-serif;
    box-shadow: 0 0 0 100vmax #0008`;
  cover.oncancel = (event) => event.preventDefault();

  // Ticks are counted, not seconds, since a sleeping or busy browser hears nothing either.
  let [silence, answers, isClosed] = [0, 0, false];
  model.on("msg:custom", () => {
    [silence, answers] = [0, 0];
    cover.close();
  });
  view.model.document.on_event("connection_lost", () => (isClosed = true));

  async function serverAnswers() {
    try {
      const reply = await fetch("health", { cache: "no-store", signal: AbortSignal.timeout(3000) });
      // A proxy answers 502 to 504 for a server that is away. Ours answers 503 in JSON.
      return reply.status < 500 || reply.headers.get("Content-Type").includes("json");
    } catch {
      return false;
    }
  }

  async function tick() {
    if (isClosed || ++silence > SILENT_TICKS) {
      if (!cover.open) cover.showModal();
      answers = (await serverAnswers()) ? answers + 1 : 0;
      // A socket that is still open gets a moment to come back by itself.
      if (answers >= (isClosed ? 1 : PATIENT_ANSWERS)) return location.reload();
    }
    setTimeout(tick, 1000);
  }
  tick();
  return document.createElement("span");
}
