import { readFileSync } from 'node:fs';
import { createSecureContext, type Server } from 'node:tls';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import type { Log } from '../../shared/telemetry/log.js';
import type { CertificateFiles } from './options.js';

/** Polled, because a mounted Secret changes by swapping a symbolic link, which file watches miss. */
const POLL_MS = 2000;

export interface Pair {
  readonly cert: string;
  readonly key: string;
}

export interface Certificate {
  readonly pair: Pair;
  readonly isTrusted: boolean;
  /** Keeps the server's certificate current. */
  keep(server: Server, signal: AbortSignal): void | Promise<void>;
}

/** Whoever provides the files sees to it that they are trusted. */
export function certificateFrom(files: CertificateFiles, log: Log): Certificate {
  const pair = readCertificate(files);
  return { pair, isTrusted: true, keep: (server) => watchCertificate(server, files, pair, log) };
}

function readCertificate({ certificateFile, keyFile }: CertificateFiles): Pair {
  try {
    const pair = { cert: readFileSync(certificateFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
    if (pair.cert === '' || pair.key === '') throw new Error('a file is empty');
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new InputError(
      `--tls-cert ${certificateFile} and --tls-key ${keyFile} are no PEM certificate with its key: ${messageOf(error)}`,
    );
  }
}

/** Takes up a rotated certificate. While the files do not make a pair, as in mid-rotation, the old one stays. */
function watchCertificate(server: Server, options: CertificateFiles, first: Pair, log: Log): void {
  let current = first;
  let complaint = '';
  setInterval(() => {
    try {
      const pair = readCertificate(options);
      complaint = '';
      if (pair.cert === current.cert && pair.key === current.key) return;
      server.setSecureContext((current = pair));
      log.info({}, 'the certificate was reloaded');
    } catch (error) {
      if (complaint !== messageOf(error))
        log.warn({}, `keeping the old certificate: ${(complaint = messageOf(error))}`);
    }
  }, POLL_MS).unref();
}
