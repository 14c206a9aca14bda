import { z } from "zod";

const AMOUNT = 'give an amount that is not negative, or a share such as "5%"';
const change = z.union([z.number().min(0, AMOUNT), z.string().regex(/^\d+(\.\d+)?%$/, AMOUNT)], AMOUNT);

const check = z
  .strictObject({
    /**
     * The lowest value that passes.
     * @default none
     */
    min: z.number().optional(),
    /**
     * The highest value that passes.
     * @default none
     */
    max: z.number().optional(),
    /**
     * How far the metric may rise above its value in the last good result: an amount, or a share such as `"5%"`.
     * @default any
     */
    maxIncrease: change.optional(),
    /**
     * How far the metric may fall below its value in the last good result: an amount, or a share such as `"5%"`.
     * @default any
     */
    maxDecrease: change.optional(),
  })
  .refine(
    (bounds) => Object.values(bounds).some((bound) => bound !== undefined),
    "give min, max, maxIncrease or maxDecrease",
  )
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, "no value can pass, since min is above max");

export const checksSchema = z.record(z.string().min(1), check);
