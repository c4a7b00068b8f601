export function render({ model }) {
  const frame = document.createElement("div");
  frame.className = "rows";
  const table = frame.appendChild(document.createElement("table"));
  const head = table.createTHead().insertRow();
  const body = table.createTBody();

  // Rows are updated in place, so that focus and clicks survive a live refresh.
  function draw() {
    const heading = (textContent) => Object.assign(document.createElement("th"), { textContent });
    head.replaceChildren(...model.headings.map(heading));
    while (body.rows.length > model.rows.length) body.deleteRow(-1);
    model.rows.forEach((cells, number) => {
      const row = body.rows[number] ?? body.insertRow();
      row.tabIndex = 0;
      row.setAttribute("aria-selected", cells[0] === model.selected);
      row.onclick = () => (model.selected = cells[0]);
      row.onkeydown = (event) => event.key === "Enter" && row.click();
      cells.forEach((text, column) => {
        const cell = row.cells[column] ?? row.insertCell();
        if (cell.textContent !== text) cell.textContent = text;
      });
    });
  }
  model.on("rows", draw);
  model.on("selected", draw);
  draw();
  return frame;
}
