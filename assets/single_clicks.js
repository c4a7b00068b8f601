export function render() {
  function dropRepeat(event) {
    if (event.detail < 2) return;
    event.stopPropagation();
    event.preventDefault();
  }
  addEventListener("click", dropRepeat, true);
  return document.createElement("span");
}
