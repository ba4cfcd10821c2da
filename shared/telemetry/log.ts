/** The part of pino that Headroom uses. Never pass it an event's body or a credential. */
export interface Log {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

const ignore = (): void => undefined;

/** For commands, which print their results instead. */
export const SILENT: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
