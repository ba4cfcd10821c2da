import { dirname, resolve } from 'node:path';
import { groupBy } from '../core/base/group-by.js';
import { isNamespaceName } from '../core/kube/selector.js';
import { foldersAbove } from './checkout.js';
import type { Kustomization } from './kustomize.js';

/** A folder that a controller deploys, and the namespace that it imposes, as Flux's `targetNamespace` does. */
export interface Target {
  readonly folder: string;
  readonly namespace: string | undefined;
}

/** One for each way in which a file is deployed. Undefined where that way leaves its objects' namespaces alone. */
type Namespaces = readonly (string | undefined)[];

const validName = (name: string | undefined): string | undefined =>
  name !== undefined && isNamespaceName(name) ? name : undefined;

/** The namespaces into which kustomize and Flux put a file's objects. The outermost wins, over an object's own too. */
export class Destinations {
  private readonly includers: ReadonlyMap<string, readonly { readonly folder: string }[]>;
  private readonly targets: ReadonlyMap<string, readonly Target[]>;
  private readonly known = new Map<string, Namespaces>();

  constructor(
    private readonly kustomizations: ReadonlyMap<string, Kustomization>,
    targets: readonly Target[],
  ) {
    const inclusions = [...kustomizations].flatMap(([folder, { resources, components }]) =>
      [...resources, ...components].map((path) => ({ folder, path })),
    );
    this.includers = groupBy(inclusions, ({ path }) => path);
    this.targets = groupBy(targets, ({ folder }) => folder);
  }

  /** Never empty. */
  imposedOn(file: string): Namespaces {
    const imposed = this.imposedFromAbove(resolve(file));
    return imposed.length > 0 ? imposed : [undefined];
  }

  /** The best guess for an object that is still without a namespace. */
  nearestTo(file: string): string | undefined {
    return foldersAbove(file)
      .map((folder) => this.targetsOf(folder).find(Boolean) ?? validName(this.kustomizations.get(folder)?.namespace))
      .find(Boolean);
  }

  private imposedFromAbove(path: string): Namespaces {
    const known = this.known.get(path);
    if (known) return known;
    // This ends a circle of kustomizations.
    this.known.set(path, []);
    const byKustomize = (this.includers.get(path) ?? []).flatMap(({ folder }) => this.imposedBy(folder));
    const found = [...new Set([...byKustomize, ...this.imposedByFlux(path)])];
    this.known.set(path, found);
    return found;
  }

  private imposedBy(folder: string): Namespaces {
    const { components = [] } = this.kustomizations.get(folder) ?? {};
    // A component changes all that its includer has, before the includer's own fields do.
    const own = [...components, folder]
      .map((each) => validName(this.kustomizations.get(each)?.namespace))
      .findLast(Boolean);
    const outer = this.imposedFromAbove(folder);
    return outer.length > 0 ? outer.map((each) => each ?? own) : [own];
  }

  /** Of a folder with no kustomization Flux takes everything, down to the folders that have one. */
  private imposedByFlux(path: string): Namespaces {
    const parent = dirname(path);
    const isTaken = parent !== path && !this.kustomizations.has(parent);
    return [...this.targetsOf(path), ...(isTaken ? this.imposedByFlux(parent) : [])];
  }

  private targetsOf(folder: string): Namespaces {
    return (this.targets.get(folder) ?? []).map(({ namespace }) => validName(namespace));
  }
}
