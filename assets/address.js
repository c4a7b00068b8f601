export function render({ model }) {
  let { steps, answers: moves } = model.entry;

  function markBusy() {
    const isBusy = model.entry.loaded < moves;
    document.body.ariaBusy = String(isBusy);
    document.body.style.cursor = isBusy ? "progress" : "";
  }

  function write() {
    const search = `?${model.entry.query}`;
    const isStep = model.entry.steps !== steps && search !== location.search;
    steps = model.entry.steps;
    history[isStep ? "pushState" : "replaceState"](null, "", search);
    markBusy();
  }
  model.on("entry", write);
  write();
  addEventListener("popstate", () => {
    moves += 1;
    markBusy();
    model.send_msg(location.search);
  });
  return document.createElement("span");
}
