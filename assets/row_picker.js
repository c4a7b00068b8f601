export function render({ model }) {
  const frame = document.createElement("div");
  frame.className = "rows";
  const table = frame.appendChild(document.createElement("table"));
  const head = table.createTHead().insertRow();
  const body = table.createTBody();

  // A row stays with its first cell, so that focus and clicks survive a live refresh.
  const rows = new Map();
  function draw() {
    const heading = (textContent) => Object.assign(document.createElement("th"), { textContent });
    head.replaceChildren(...model.headings.map(heading));
    const listed = new Set(model.rows.map(([key]) => key));
    for (const [key, row] of rows) if (!listed.has(key) && rows.delete(key)) row.remove();
    model.rows.forEach((cells, number) => {
      if (!rows.has(cells[0])) rows.set(cells[0], document.createElement("tr"));
      const row = rows.get(cells[0]);
      if (body.rows[number] !== row) body.insertBefore(row, body.rows[number] ?? null);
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
