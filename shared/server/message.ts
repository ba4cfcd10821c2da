/** An HTTP message, with header names in lower case. */
export interface Message {
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: string;
}

export interface HttpResponse extends Message {
  readonly status: number;
}

/** Takes a message to the functions, here or over HTTP. */
export type MessageHandler = (message: Message) => Promise<HttpResponse>;

export function textResponse(status: number, text: string): HttpResponse {
  return {
    status,
    headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
    body: `${text}\n`,
  };
}
