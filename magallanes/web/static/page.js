// Every link and form works without this. It keeps a page current, sends forms in place and opens citations beside the text.

const $ = (selector, within = document) => within.querySelector(selector);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const panel = $("#panel");
let timer, toastTimer, latest = 0;

// Changes only what differs, so that focus, selections, open menus and typed text stay.
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  if (shown.matches("form[aria-busy], .problem")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-expanded" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
  let next = 0;
  for (const node of wanted) {
    const found = node.id ? old.findIndex((child, at) => at >= next && kind(child) === kind(node)) : next;
    if (old[found] && kind(old[found]) === kind(node)) {
      while (next < found) old[next++].remove();
      morph(old[next++], node);
    } else shown.insertBefore(node, old[next] ?? null);
  }
  for (const rest of old.slice(next)) rest.remove();
}

function show(page) {
  document.title = page.title;
  morph($("main"), $("main", page));
  announce($("#toast", page).textContent);
}

function announce(text) {
  if (!text.trim()) return;
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 4000 + 60 * text.length);
}

function schedule() {
  clearTimeout(timer);
  const seconds = $("#offline").hidden ? $("main").dataset.refresh : 1;
  if (seconds && !document.hidden) timer = setTimeout(refresh, seconds * 1000);
}

async function refresh() {
  if (!$("main").dataset.refresh) return;
  const turn = ++latest;
  try {
    const response = await fetch(location.href, { headers: { Accept: "text/html" } });
    const page = parse(await response.text());
    if (response.status === 401 || response.status === 404) return location.reload();
    $("#offline").hidden = response.ok;
    if (response.ok && turn === latest) show(page);
  } catch {
    $("#offline").hidden = false;
  }
  schedule();
}

async function send(form, button) {
  const problem = $(".problem", form);
  const body = new URLSearchParams(new FormData(form, button));
  const heir = form.closest("li")?.nextElementSibling ?? $("h1"); // of the focus, if the form goes
  const complain = (text) => {
    problem.textContent = text;
    problem.scrollIntoView({ block: "nearest" });
  };
  problem.replaceChildren();
  form.ariaBusy = "true";
  try {
    const address = button?.getAttribute("formaction") ?? form.action;
    const response = await fetch(address, { method: "POST", body, headers: { Accept: "text/html" } });
    const page = parse(await response.text());
    if (!response.ok) return complain($("#cause", page).textContent);
    form.reset();
    form.ariaBusy = null;
    latest++;
    if (new URL(response.url).pathname !== location.pathname) {
      sessionStorage.toast = $("#toast", page).textContent;
      return location.assign(response.url);
    }
    show(page);
    if (!form.isConnected) heir.focus();
    schedule();
  } catch {
    complain("The server does not answer. Start it again, and then send this once more.");
  } finally {
    form.ariaBusy = null;
  }
}

async function openCitation(address) {
  const response = await fetch(address, { headers: { Accept: "text/html" } }).catch(() => null);
  if (!response?.ok) return location.assign(address);
  $(".sheet", panel).replaceChildren($(".document", parse(await response.text())));
  if (matchMedia("(min-width: 75rem)").matches) panel.show();
  else if (!panel.open) panel.showModal();
  $(".passages", panel).focus({ preventScroll: true });
  $("#cited", panel)?.scrollIntoView({ block: "center", container: "nearest" });
}

let opener;
document.addEventListener("click", (event) => {
  if (event.target === panel) panel.close();
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const source = link.matches(".cite[href^='#']") ? $(`${link.hash} a.path`) : link;
  if (!source?.matches("[href^='/runs/'][href*='/citations/']") || $("main .document")) return;
  event.preventDefault();
  if (!panel.contains(link)) {
    opener?.removeAttribute("aria-expanded");
    opener = link;
    opener.ariaExpanded = "true";
  }
  openCitation(source.href);
});
panel.addEventListener("close", () => {
  opener.ariaExpanded = null;
  opener.focus({ preventScroll: true });
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!form.ariaBusy) send(form, event.submitter);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    panel.close();
    $(".menu[open]")?.removeAttribute("open");
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
document.addEventListener("visibilitychange", () => (document.hidden ? clearTimeout(timer) : refresh()));

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token"); // the cookie has it now
  history.replaceState(null, "", address);
}
announce(sessionStorage.toast || $("#toast").textContent);
sessionStorage.toast = "";
schedule();
