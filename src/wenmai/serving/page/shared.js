// What every view needs: elements, calls to the server, errors and downloads.

/** An element. Strings among the children become text, never markup. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}

/** A box for Chinese text, in which Ctrl+Enter submits. */
export function textBox(label, placeholder, submit) {
  return el("textarea", {
    lang: "zh",
    spellcheck: "false", // some browsers' spell checkers send the text away
    "aria-label": label,
    placeholder,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(),
  });
}

/** An event handler whose failure is shown to the user. */
export function reporting(handler) {
  return async (...args) => {
    const alert = document.getElementById("error");
    alert.textContent = "";
    try {
      await handler(...args);
    } catch (error) {
      alert.textContent = error.message;
    }
  };
}

async function askForKey() {
  const dialog = document.querySelector("dialog");
  const input = dialog.querySelector("input");
  if (sessionStorage.apiKey) dialog.querySelector("label").textContent = "That API key was refused. Try again";
  input.value = dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (!dialog.returnValue) throw new Error("This server needs its API key. Reload the page to enter it.");
  sessionStorage.apiKey = input.value.trim();
}

/** GET `path`, or POST `body` to it as JSON. */
export async function call(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.apiKey ?? ""}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server did not answer. Check that `wenmai serve` is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401) return askForKey().then(() => call(path, body));
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered ${response.status}.`);
}

export async function predict(model, inputs, options) {
  const response = await call(`/v1/models/${encodeURIComponent(model.name)}/predict`, { inputs, options });
  return (await response.json()).results;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
