// Each quotation is in the file once, where `magallanes verify` reads it. The card is a copy made on demand.
const card = Object.assign(document.createElement("span"), { id: "card", role: "note" });
let closing;

function show(mark) {
  clearTimeout(closing);
  if (mark.nextSibling === card) return;
  card.replaceChildren(...document.querySelector(mark.hash).cloneNode(true).children);
  card.firstChild.removeAttribute("id");
  mark.after(card);
  const { left, top, bottom } = mark.getBoundingClientRect();
  const room = document.documentElement.clientWidth - card.offsetWidth - 12;
  const above = bottom + card.offsetHeight + 12 > innerHeight && top > card.offsetHeight + 12;
  card.style.left = `${scrollX + Math.max(12, Math.min(left - 48, room))}px`;
  card.style.top = `${scrollY + (above ? top - card.offsetHeight - 6 : bottom + 6)}px`;
}

function follow({ target }) {
  clearTimeout(closing);
  if (target.matches(".cite")) show(target);
  else if (!card.contains(target)) closing = setTimeout(() => card.remove(), 200);
}

addEventListener("mouseover", follow);
addEventListener("focusin", follow);
addEventListener("hashchange", () => card.remove());
addEventListener("keydown", ({ key }) => key === "Escape" && card.remove());
addEventListener("click", (event) => {
  // A finger cannot hover, so a tap opens the card instead of jumping to the note.
  if (event.target.matches(".cite") && matchMedia("(hover: none)").matches && event.detail) event.preventDefault();
  follow(event);
});
