const CHUNK_BYTES = 3e6;

function encoded(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });
}

export function render({ model }) {
  const frame = document.createElement("span");
  const button = frame.appendChild(document.createElement("button"));
  const input = frame.appendChild(document.createElement("input"));
  Object.assign(button, { className: "plain", textContent: model.label });
  Object.assign(input, { type: "file", hidden: true, accept: model.accept });
  Object.assign(input, { multiple: model.multiple, webkitdirectory: model.folder });
  button.onclick = () => input.click();

  // The server answers each message, with false if it has refused the upload.
  let answer;
  model.on("msg:custom", (reply) => answer?.(reply.accepted));
  const send = (message) => new Promise((resolve) => ((answer = resolve), model.send_msg(message)));

  async function upload(files) {
    const total = files.reduce((sum, file) => sum + file.size, 0);
    if (!(await send({ step: "begin", size: total }))) return;
    let sent = 0;
    for (const file of files) {
      const name = file.webkitRelativePath || file.name;
      for (let start = 0; start === 0 || start < file.size; start += CHUNK_BYTES) {
        const chunk = file.slice(start, start + CHUNK_BYTES);
        if (!(await send({ step: "part", name, start, data: await encoded(chunk) }))) return;
        sent += chunk.size;
        button.textContent = `${Math.round((100 * sent) / Math.max(total, 1))}%`;
      }
    }
    await send({ step: "end" });
  }

  input.onchange = async () => {
    button.disabled = true;
    try {
      if (input.files.length) await upload([...input.files]);
    } finally {
      Object.assign(button, { disabled: false, textContent: model.label });
      input.value = "";
    }
  };
  return frame;
}
