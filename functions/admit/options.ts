import {
  NO_RATIOS,
  parseOverrides,
  parsePercent,
  RATIOS,
  type Ratios,
} from '../../shared/core/admit/ratio-settings.js';
import { InputError, messageOf } from '../../shared/core/errors.js';

/** Gives a flag's value, or else that of its variable. Takes the flag without its dashes. */
export type Lookup = (flag: string) => string | undefined;

export interface AdmitOptions {
  readonly certificateFile: string;
  readonly keyFile: string;
  readonly ratios: Ratios;
}

/** A percentage given by itself wins over the file's. */
export async function readAdmitOptions(lookup: Lookup): Promise<AdmitOptions> {
  const file = lookup('overrides');
  const ratios = { ...(file ? await readOverrides(file) : NO_RATIOS) };
  for (const { name, flag, maximum } of RATIOS) {
    const text = lookup(flag);
    if (text) ratios[name] = parsePercent(`--${flag}`, text, maximum);
  }
  const [certificateFile, keyFile] = [lookup('tls-cert'), lookup('tls-key')];
  if (certificateFile && keyFile) return { certificateFile, keyFile, ratios };
  throw new InputError(
    'admit needs --tls-cert FILE and --tls-key FILE, since the API server calls webhooks over TLS only',
  );
}

async function readOverrides(file: string): Promise<Ratios> {
  const { readAllDocuments } = await import('../../shared/files/read-files.js');
  const [document, ...others] = await readAllDocuments([file]);
  if (document === undefined || others.length > 0)
    throw new InputError(`--overrides ${file} must hold exactly one document`);
  try {
    return parseOverrides(document.value);
  } catch (error) {
    throw new InputError(`--overrides ${file}: ${messageOf(error)}`);
  }
}
