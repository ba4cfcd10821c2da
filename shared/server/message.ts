/** An HTTP message, with header names in lower case. */
export interface Message {
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: string;
}

export interface Answer extends Message {
  readonly status: number;
}

/** Takes a message to the functions, here or over HTTP. */
export type Receiver = (message: Message) => Promise<Answer>;

export function textAnswer(status: number, text: string): Answer {
  return {
    status,
    headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
    body: `${text}\n`,
  };
}
