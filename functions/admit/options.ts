import {
  NO_RATIOS,
  parseOverrides,
  parsePercent,
  RATIOS,
  type Ratios,
} from '../../shared/core/admit/ratio-settings.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';

/** Gives a flag's value, or else that of its variable. Takes the flag without its dashes. */
export type Lookup = (flag: string) => string | undefined;

export interface CertificateFiles {
  readonly certificateFile: string;
  readonly keyFile: string;
}

export interface AdmitOptions {
  /** Files, or the name of the webhook configuration to which admit adds a certificate of its own. */
  readonly tls: CertificateFiles | string;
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
  const configuration = lookup('webhook-configuration');
  if (configuration && (certificateFile || keyFile))
    throw new InputError('--webhook-configuration makes a certificate of its own; leave out --tls-cert and --tls-key');
  const tls = certificateFile && keyFile ? { certificateFile, keyFile } : configuration;
  if (tls) return { tls, ratios };
  throw new InputError(
    'admit needs --tls-cert FILE and --tls-key FILE, or --webhook-configuration NAME, since the API server calls webhooks over TLS only',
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
