import { INSTALLERS } from '../core/audit/gitops/unrendered.js';
import { typeOf } from '../core/audit/gitops/written.js';
import { groupOf, KINDS } from '../core/kube/kinds.js';
import { quote } from '../core/base/errors.js';
import type { Manifest } from '../files/manifests.js';

/** No custom resource lives in these, so a familiar kind there is a slip, or a relic. */
const CLOSED_GROUPS = ['', 'apps', 'batch', 'extensions'];

/** For a kind that is not known: the objection, where ignoring it would silently drop one that the audit reads. */
export function misspeltKind({ kind, apiVersion }: Manifest): string | undefined {
  const type = typeOf({ kind, apiVersion });
  const installer = INSTALLERS.find((each) => each !== type && skeleton(each) === skeleton(type));
  if (installer)
    return `there is no kind ${quote(kind)} in ${quote(apiVersion)}; the kind and its group are ${installer}`;
  const group = skeleton(groupOf(apiVersion));
  const meant = Object.entries(KINDS).find(
    ([name, known]) =>
      skeleton(name) === skeleton(kind) && [...CLOSED_GROUPS, skeleton(groupOf(known.apiVersion))].includes(group),
  );
  return (
    meant && `there is no kind ${quote(kind)} in ${quote(apiVersion)}; write ${meant[0]} and ${meant[1].apiVersion}`
  );
}

function skeleton(name: string): string {
  return name.normalize('NFKC').toLowerCase().replace(/\W/g, '');
}
