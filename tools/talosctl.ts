import type { Toolset } from './control-plane/binaries.js';

const VERSION = '1.12.6';

/** For the tests of the Talos patches. They make, patch and validate a configuration in a file, and reach no node. */
export const TALOSCTL: Toolset<'talosctl'> = {
  folder: `talosctl-${VERSION}`,
  programs: ['talosctl'],
  packages: [`talosctl=${VERSION}`],
};
