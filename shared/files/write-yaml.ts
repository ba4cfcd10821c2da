import { DEFAULT_SCALAR_STYLE_RULES, dump, SCALAR_STYLE, type ScalarStyleRule } from 'js-yaml';

/** kubectl drops every underscore before it looks for a number, so it finds one in `0_9` where js-yaml does not. */
const quoteUnderscoredNumbers: ScalarStyleRule = (layout) => {
  const { value } = layout.node;
  if (/^[-+.\d][-+.\w]*$/.test(value) && value.includes('_')) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
};
const scalarStyleRules = [quoteUnderscoredNumbers, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)];

/** Quotes whatever kubectl's YAML 1.1 would take for a number or a boolean, and folds no line. */
export function toYaml(manifest: object): string {
  return dump(manifest, { lineWidth: -1, noRefs: true, quoteStyle: 'double', scalarStyleRules });
}
