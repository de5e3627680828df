const box = document.getElementById("search");
const count = document.getElementById("count");
const wordsOf = (text) => text.toLowerCase().match(/[a-z]{2,}/g) ?? [];
const entries = [...document.querySelectorAll("#found li")].map((item) => ({
  item,
  text: ` ${wordsOf(item.dataset.text).join(" ")} `,
}));

// A pasted message has names of its own, so most of its words are enough. Words in a row count for more.
function score(text, words) {
  const found = words.filter((word) => text.includes(` ${word}`)).length;
  const pairs = words.filter((word, place) => place && text.includes(` ${words[place - 1]} ${word}`)).length;
  return found > 0.6 * words.length ? found + 2 * pairs : 0;
}

function search() {
  const words = wordsOf(box.value).slice(0, 60);
  const scored = entries.map((entry) => ({ ...entry, score: score(entry.text, words) }));
  const best = scored.filter((each) => each.score).sort((one, other) => other.score - one.score).slice(0, 20);
  best.forEach((each) => (each.item.hidden = false));
  document.getElementById("found").replaceChildren(...best.map((each) => each.item));
  count.textContent = words.length && !best.length ? "No entry has these words. Try fewer." : "";
}

box.addEventListener("input", search);
search();
