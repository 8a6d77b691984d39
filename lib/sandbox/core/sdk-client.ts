import type { HttpHandlerOptions } from '@smithy/types';
import type { ClientClass } from '../../ports/aws.js';
import type { World } from './world.js';
import { ServiceError } from './world.js';

export type Send = (
  service: string,
  operation: string,
  input: unknown,
  options?: HttpHandlerOptions,
) => Promise<Record<string, unknown>>;

interface Command {
  input: unknown;
  /** The SDK's description of the operation: a type code, a namespace, then the name. */
  schema: [number, string, string];
}

// Making a client takes milliseconds, and every invocation and build needs several.
const prototypes = new Map<unknown, { config: { serviceId: string } }>();

/** A real SDK client, which takes real commands and works with paginators, but whose `send` never reaches the wire. */
export function sdkClient<Client>(type: ClientClass<Client>, region: string, send: Send): Client {
  const credentials = { accessKeyId: 'sandbox', secretAccessKey: 'sandbox' };
  const real = prototypes.get(type) ?? (new type({ region, credentials }) as { config: { serviceId: string } });
  prototypes.set(type, real);
  const client = Object.create(real);
  client.send = async ({ input, schema }: Command, options?: HttpHandlerOptions): Promise<unknown> => {
    const output = await send(real.config.serviceId, schema[2], input, options);
    return { ...withStreamingBody(output), $metadata: { httpStatusCode: 200 } };
  };
  return client;
}

/** S3's stand-in returns bytes where the SDK returns a stream. */
function withStreamingBody(output: Record<string, unknown>): Record<string, unknown> {
  const bytes = output.Body;
  if (!(bytes instanceof Uint8Array)) return output;
  const Body = {
    transformToByteArray: async () => bytes,
    transformToString: async () => Buffer.from(bytes).toString(),
  };
  return { ...output, Body };
}

// As the deployed clients are set up.
const MAX_ATTEMPTS = 8;
const THROTTLING =
  /^(Throttling(Exception)?|TooManyRequestsException|RequestLimitExceeded|PriorRequestNotComplete|SlowDown|ProvisionedThroughputExceededException|LimitExceededException)$/;

/** The SDK's standard retry mode: full jitter, from 500 ms when throttled and 100 ms after a server error. */
export async function withRetries<Output>(
  world: World,
  call: () => Promise<Output>,
  options?: HttpHandlerOptions,
): Promise<Output> {
  // A platform signal runs on the wall clock, which means nothing here.
  const signal = options?.abortSignal instanceof AbortSignal ? undefined : options?.abortSignal;
  for (let attempt = 1; ; attempt++) {
    if (signal?.aborted) throw new DOMException('Request aborted', 'AbortError');
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ServiceError) || attempt === MAX_ATTEMPTS || signal?.aborted) throw error;
      const status = error.$metadata.httpStatusCode;
      const throttled = status === 429 || THROTTLING.test(error.name);
      if (!throttled && ![500, 502, 503, 504].includes(status)) throw error;
      await world.clock.sleep(
        Math.floor(Math.min(20_000, world.random() * 2 ** (attempt - 1) * (throttled ? 500 : 100))),
      );
    }
  }
}
