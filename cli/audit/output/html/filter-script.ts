/** Runs in the page. A row stays when it, or the node it belongs to, has every word of the filter. */
export const FILTER_SCRIPT = String.raw`
const input = document.getElementById('filter');
const rows = [...document.querySelectorAll('[data-row]')].map((element) => ({
  element,
  text: (element.closest('[data-group]').dataset.group + ' ' + element.textContent).toLowerCase(),
}));

const folded = [...document.querySelectorAll('details:not([open])')];

function applyFilter() {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFiltering = words.length > 0;
  for (const { element, text } of rows) element.hidden = !words.every((word) => text.includes(word));
  for (const group of document.querySelectorAll('[data-group]'))
    group.hidden = isFiltering && group.querySelector('[data-row]:not([hidden])') === null;
  for (const list of folded) list.open = isFiltering;

  const matches = rows.filter(({ element }) => !element.hidden).length;
  document.getElementById('matches').textContent = isFiltering ? 'Matching rows: ' + matches + ' of ' + rows.length : '';
  document.body.classList.toggle('filtering', isFiltering);
}

input.addEventListener('input', applyFilter);
applyFilter();
`;
