export function render({ model }) {
  const frame = document.createElement("div");
  frame.className = "rows";
  const table = frame.appendChild(document.createElement("table"));
  const head = table.createTHead().insertRow();
  for (const text of model.headings) head.appendChild(document.createElement("th")).textContent = text;
  const body = table.createTBody();

  // Rows are updated in place, so that focus and clicks survive a live refresh.
  function draw() {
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
