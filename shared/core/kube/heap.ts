import * as z from 'zod';
import { configMapSchema, mapOf } from './objects.js';
import { Mi, ONE, parseQuantity, type Quantity } from './quantity.js';

/** A flag or variable that sizes a runtime's heap. */
export interface HeapSetting {
  readonly flag: '-Xmx' | '-Xms' | '-XX:MaxRAMPercentage' | '--max-old-space-size' | 'GOMEMLIMIT';
  /** Bytes, or percent for the percentage. */
  readonly amount: Quantity;
}

const JVM_UNITS = ['', 'k', 'm', 'g', 't'];
const jvmSize = (digits: string, unit: string): Quantity =>
  BigInt(digits) * 1024n ** BigInt(JVM_UNITS.indexOf(unit.toLowerCase())) * ONE;

const FLAGS: readonly (readonly [HeapSetting['flag'], RegExp, (digits: string, unit: string) => Quantity])[] = [
  ['-Xmx', /(?<![\w-])-(?:Xmx|XX:MaxHeapSize=)(\d{1,20})([kKmMgGtT]?)(?!\w)/g, jvmSize],
  ['-Xms', /(?<![\w-])-(?:Xms|XX:InitialHeapSize=)(\d{1,20})([kKmMgGtT]?)(?!\w)/g, jvmSize],
  ['-XX:MaxRAMPercentage', /-XX:MaxRAMPercentage=(\d{1,3}(?:\.\d{1,9})?)/g, (digits) => parseQuantity(digits) ?? 0n],
  ['--max-old-space-size', /--max[-_]old[-_]space[-_]size=(\d{1,20})(?!\w)/g, (digits) => BigInt(digits) * Mi],
];
/** Nearly every word fails this, which spares it the patterns above. */
const MAY_HAVE_FLAG = /-X|--max/;
const GO_SIZE = /^(\d{1,20})(?:([KMGT]i)?B)?$/;

/** In an argument, or in the value of a variable. */
export function heapSettingsIn(text: unknown, variable?: string): HeapSetting[] {
  if (typeof text !== 'string') return [];
  if (variable === 'GOMEMLIMIT') {
    const [, digits, unit = ''] = GO_SIZE.exec(text) ?? [];
    return digits === undefined ? [] : [{ flag: variable, amount: parseQuantity(digits + unit) ?? 0n }];
  }
  if (!MAY_HAVE_FLAG.test(text)) return [];
  return FLAGS.flatMap(([flag, pattern, amountOf]) =>
    [...text.matchAll(pattern)].map(([, digits = '', unit = '']) => ({ flag, amount: amountOf(digits, unit) })),
  );
}

/** Which of several settings a runtime ends up with depends on the image's scripts, so the largest counts. */
export function largest<T extends HeapSetting>(settings: readonly T[]): T | undefined {
  return settings.reduce<T | undefined>((best, next) => (next.amount > (best?.amount ?? 0n) ? next : best), undefined);
}

/** A ConfigMap, cut down to the values that could size a heap. */
export interface HeapValues {
  readonly namespace: string;
  readonly name: string;
  readonly data: ReadonlyMap<string, string>;
}

export const heapValuesSchema: z.ZodType<HeapValues> = configMapSchema
  // A file may leave a number without its quotes.
  .extend({ data: mapOf(z.unknown()) })
  .transform(({ metadata: { namespace = '', name }, data }) => ({
    namespace,
    name,
    data: new Map(
      Object.entries(data).flatMap(([key, value]) =>
        typeof value === 'string' && (GO_SIZE.test(value) || heapSettingsIn(value).length > 0) ? [[key, value]] : [],
      ),
    ),
  }));
