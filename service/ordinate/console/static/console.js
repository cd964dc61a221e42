// Sends forms in the background, so that an error keeps what was typed and the file that was chosen.
// Markup comes only from the server's templates; anything else is set as text.

const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector) => document.querySelectorAll(selector);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const pageAddress = () => location.pathname + location.search;
const lastPressed = new WeakMap();
let shownPage;

function callout(text, tone) {
  return Object.assign(document.createElement("p"), { className: `callout ${tone}`, textContent: text });
}

// Forms

async function send(form, button) {
  const output = document.getElementById(button.closest("[data-reply-to]").dataset.replyTo);
  // The server holds the table already, unless it is to be read in another way.
  const needsFile = !("sameFile" in form.dataset) || "stale" in form.dataset || "needsFile" in button.dataset;
  const body = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File ? needsFile && value.name : value !== "") body.append(name, value);
  }
  // A remedy repeats the step that was refused, which a look at the file's lines is not.
  if (!("needsFile" in button.dataset)) lastPressed.set(form, button);
  form.ariaBusy = "true";
  // The reply will replace this form, and with it any change made in the meantime.
  form.inert = button.matches("[data-read], [data-eager] button");
  button.classList.add("busy");
  try {
    const address = button.getAttribute("formaction") ?? form.getAttribute("action");
    await show(await fetch(address, { method: "POST", body }), form, output);
  } catch {
    const advice = "The server did not answer. Try again, and if your file has changed, choose it again.";
    output.replaceChildren(callout(advice, "bad"));
  }
  form.ariaBusy = null;
  form.inert = false;
  button.classList.remove("busy");
  find("[data-field]", output)?.focus();
  output.scrollIntoView({ block: "nearest" });
}

async function show(response, form, output) {
  if (response.status === 401) return location.reload();
  if (response.headers.has("Content-Disposition")) return save(response, output);
  const page = parse(await response.text());
  if (!form.isConnected) return;
  const sameStep = response.headers.get("Content-Location");
  if (sameStep) {
    history.replaceState(null, "", sameStep + location.search);
    return visit(page, form, { sameStep: true });
  }
  if (response.redirected) {
    history[response.url === location.href ? "replaceState" : "pushState"](null, "", response.url);
    return visit(page, form, { sameStep: false });
  }
  output.replaceChildren(find("[data-reply]", page) ?? callout(`The server said ${response.status}.`, "bad"));
}

async function save(response, output) {
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/"(.*)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  output.replaceChildren(callout(response.headers.get("Ordinate-Notice"), "good"));
}

// A real navigation would lose the file, which the next page may have to send again.
function visit(page, form, { sameStep }) {
  const files = find("[type=file]", form)?.files;
  const opened = [...findAll("details")].map((part) => part.open);
  replaceMain(page);
  const again = find("[data-same-file] [type=file]");
  if (again && files) again.files = files;
  if (again && sameStep) {
    findAll("details").forEach((part, place) => (part.open = opened[place]));
    remember(again.form);
  } else {
    scrollTo(0, 0);
  }
  start();
}

// Not location.reload(), which would cancel a click on a link, or on Back, made at the same moment.
async function refresh() {
  const address = pageAddress();
  const html = await fetch(address).then((response) => response.text()).catch(() => null);
  if (address !== pageAddress()) return;
  const page = parse(html ?? "");
  // The browser has its own words for a lost connection, and a proxy has its own page.
  if (!find("main", page)) return location.reload();
  replaceMain(page);
  start();
}

function replaceMain(page) {
  document.title = page.title;
  find("main").replaceWith(find("main", page));
  find("main").focus({ preventScroll: true });
}

function chooseFile(input, files) {
  input.files = files;
  forgetRemedies(input.form);
  if (files.length && ("eager" in input.form.dataset || "sameFile" in input.form.dataset)) readAgain(input.form);
}

function readAgain(form) {
  form.dataset.stale = "";
  form.requestSubmit(find("[data-read]", form) ?? find("button.primary", form));
}

function applyRemedy({ form, value, dataset: { field } }) {
  const control = field === "types" ? typeControl(form, value) : form.elements[field];
  if (control.type === "checkbox") control.checked = true;
  else control.value = field === "missing" ? `${control.value}\n${value}`.trim() : value;
  control.dataset.remedy = "";
  if (field === "existing") form.requestSubmit(lastPressed.get(form));
  else readAgain(form);
}

// An answer about one file must not decide how the next is read.
function forgetRemedies(form) {
  for (const control of form.querySelectorAll("[data-remedy]")) {
    if (control.type === "checkbox") control.checked = false;
    else control.value = "";
    delete control.dataset.remedy;
  }
}

function typeControl(form, value) {
  const option = [...form.querySelectorAll("[name=types] option")].find((each) => each.value === value);
  const hidden = Object.assign(document.createElement("input"), { type: "hidden", name: "types" });
  return option?.parentElement ?? form.appendChild(hidden);
}

// Answers are kept in the history's entry, so that Back and Reload bring them back.
function remember(form) {
  const answers = {};
  for (const control of answerControls(form)) {
    (answers[answerKey(control)] ??= []).push(control.type === "checkbox" ? control.checked : control.value);
  }
  history.replaceState(answers, "");
}

function restore(form) {
  const answers = structuredClone(history.state) ?? {};
  for (const control of answerControls(form)) {
    const answer = answers[answerKey(control)]?.shift();
    if (answer !== undefined) control[control.type === "checkbox" ? "checked" : "value"] = answer;
  }
}

const answerControls = (form) => [...form.elements].filter((control) => control.name && control.type !== "file");
const answerKey = (control) => (control.type === "checkbox" ? `${control.name}=${control.value}` : control.name);

function reveal(menu) {
  for (const part of menu.form.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== menu.value;
}

// Progress, plots and commands

async function watch(bar) {
  while (bar.isConnected) {
    const version = await fetch(bar.dataset.watch)
      .then((response) => (response.status < 500 ? response.json() : null))
      .catch(() => null);
    if (!bar.isConnected) return;
    if (!version) {
      find("#doing").textContent = "Reconnecting to the server";
      await pause(2000);
      continue;
    }
    const { status, progress } = version;
    if (status !== "queued" && status !== "running") return refresh();
    find("#doing").textContent =
      status === "queued" ? "Waiting for a worker" : `Training: ${Math.floor(progress * 100)}%`;
    if (status === "running") bar.value = progress;
    const since = find("[data-since]");
    since.textContent = `Started ${Math.max(0, Math.round((Date.now() - new Date(since.dataset.since)) / 1000))} s ago.`;
    await pause(100);
  }
}

function changePlot(menu) {
  const figure = menu.closest("figure");
  figure.classList.remove("drawn");
  const phone = find("source", figure);
  phone.srcset = `${menu.value}&${phone.srcset.split(/[?&]/).pop()}`;
  find("a", figure).href = find("img", figure).src = menu.value;
}

async function settlePlot(image) {
  const figure = image.closest("figure");
  find(".callout", figure)?.remove();
  figure.classList.add("drawn");
  figure.classList.toggle("failed", !image.naturalWidth);
  if (image.naturalWidth) return;
  const problem = await fetch(image.currentSrc || image.src).then((response) => response.json()).catch(() => ({}));
  figure.prepend(callout(problem.detail ?? "This plot could not be drawn.", "caution"));
}

async function copy(button) {
  const code = find("code", button.closest(".command"));
  getSelection().selectAllChildren(code);
  // The clipboard is there only over https and on loopback; elsewhere the text is left selected.
  const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  for (const each of findAll("[data-copy]")) each.textContent = "Copy";
  button.textContent = copied ? "Copied" : "Selected";
}

// Wiring

function start() {
  shownPage = pageAddress();
  findAll("[data-remember]").forEach(restore);
  findAll("[data-reveals]").forEach(reveal);
  findAll("[data-watch]").forEach(watch);
  for (const image of findAll(".plot img")) if (image.complete) settlePlot(image);
  for (const time of findAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function on(type, selector, handle) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, true);
}

on("submit", "form[data-reply-to]", (form, event) => {
  event.preventDefault();
  if (!form.ariaBusy) send(form, event.submitter);
});
on("change", "[type=file]", (input) => chooseFile(input, input.files));
// A browser reports no change when the same file is chosen again, though it may have been corrected.
on("click", "[type=file]", (input) => (input.value = ""));
on("input", "[data-remember]", remember);
on("input", "[data-same-file] [data-reading]", (part) => (part.closest("form").dataset.stale = ""));
on("change", "[data-same-file] select[name=types]", (menu) => readAgain(menu.form));
on("change", "[data-reveals]", reveal);
on("change", "[data-plots]", changePlot);
on("click", "[data-field]", applyRemedy);
on("click", "[data-copy]", copy);
on("load", ".plot img", settlePlot);
on("error", ".plot img", settlePlot);
on("dragover", ".drop", (zone, event) => {
  event.preventDefault();
  zone.classList.add("over");
});
on("dragleave", ".drop", (zone) => zone.classList.remove("over"));
on("drop", ".drop", (zone, event) => {
  event.preventDefault();
  zone.classList.remove("over");
  chooseFile(find("input", zone), event.dataTransfer.files);
});
// The skip link moves within the page; any other step through the history needs its own page.
addEventListener("popstate", () => pageAddress() === shownPage || refresh());
start();
