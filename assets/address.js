export function render({ model }) {
  let steps = model.entry.steps;

  function write() {
    const search = `?${model.entry.query}`;
    const isStep = model.entry.steps !== steps && search !== location.search;
    steps = model.entry.steps;
    history[isStep ? "pushState" : "replaceState"](null, "", search);
  }
  model.on("entry", write);
  write();
  addEventListener("popstate", () => model.send_msg(location.search));
  return document.createElement("span");
}
