import type { Warning } from './refusal.js';

const DENIAL =
  /(?:ValidatingAdmissionPolicy|admission webhook) \\*['"]([^'"\\]*)\\*['"].{0,400}? denied (?:the )?request:?/;
/** Kyverno's preamble, which names a "resource" whatever the policy is about. */
const PREAMBLE = /resource \S+ was blocked due to the following policies|policy \S+ for resource (?:violation|error)s?/;
const OF_MEMORY = /memory|qos|quality of service|guaranteed|burstable|best-?effort/i;
const OF_RESOURCES = /\b(?:limits?|requests|resources?)\b/i;
const OF_ANOTHER_RESOURCE = /cpu|ephemeral-storage|gpu|hugepages|rate limit/i;
/** Policies call the pod itself "the resource". */
const OF_AN_IMAGE = /^(?!.*\b(?:limits?|requests|resources)\b).*(?:image|registry)/i;
const QUOTED_LENGTH = 200;

/** A policy's name and its own words, short enough to be stored. Undefined where the text quotes no denial. */
export function quoteDenial(text: string): { before: string; words: string; quote: string } | undefined {
  const match = DENIAL.exec(text);
  if (match === null) return undefined;
  const words = text
    .slice(match.index + match[0].length)
    .replace(PREAMBLE, '')
    .replace(/\s+/g, ' ')
    .trim();
  const quote = `${match[1]?.slice(0, QUOTED_LENGTH)} says ${JSON.stringify(words.slice(0, QUOTED_LENGTH))}`;
  return { before: text.slice(0, match.index), words, quote };
}

/** The denial in a Warning Event, where it is of a pod. */
export function podDenialIn({ about, message }: Warning): { words: string; quote: string } | undefined {
  const denial = quoteDenial(message);
  if (denial === undefined) return undefined;
  // A webhook's denial does not say of what. A controller that makes pods reports it as "Error creating:".
  const isOfPod = /\bpods?\b/i.test(denial.before)
    ? !/create Claim/.test(denial.before)
    : /Error creating: /.test(denial.before) && about.kind !== 'CronJob';
  return isOfPod ? denial : undefined;
}

/** The same, where its words could be about the memory that the default gave the pod. Any other is left to the probe. */
export function memoryDenialIn(warning: Warning): string | undefined {
  const denial = podDenialIn(warning);
  return denial && speaksOfMemory(denial.words) ? denial.quote : undefined;
}

function speaksOfMemory(words: string): boolean {
  if (OF_MEMORY.test(words)) return true;
  return OF_RESOURCES.test(words) && !OF_ANOTHER_RESOURCE.test(words) && !OF_AN_IMAGE.test(words);
}
