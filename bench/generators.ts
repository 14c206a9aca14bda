import { randomLcg, randomNormal } from "d3-random";
import * as housing from "../jobs/housing/sample";
import * as uber from "../jobs/uber/sample";

export interface Generator {
  readonly header: string;
  /** Starts the same lines afresh, which then come one a call. */
  readonly rows: () => () => string;
}

const SEED = 2;

/** Sixteen towns far apart, on which MLlib's k-means ends after a few passes. Short lines, with no quotes. */
function towns(): () => string {
  const uniform = randomLcg(SEED);
  const normal = randomNormal.source(uniform)(0, 0.02);
  return () => {
    const town = Math.floor(16 * uniform());
    const [lat, lon] = [40 + 0.4 * (town % 4), -75 + 0.5 * (town >> 2)];
    return `${1_396_310_400 + Math.floor(2.6e6 * uniform())},${(lat + normal()).toFixed(6)},${(lon + normal()).toFixed(6)}`;
  };
}

/** Points along a grid of streets, with no clusters and all of a double's digits. Text comes first, and CRLF last. */
function streets(): () => string {
  const uniform = randomLcg(SEED);
  const below = (limit: number): number => Math.floor(limit * uniform());
  return () => {
    const [along, across] = [uniform(), (below(40) + 0.02 * uniform()) / 40];
    const [north, east] = uniform() < 0.5 ? [along, across] : [across, along];
    const time = new Date(Date.UTC(2014, 3, 1) + 1000 * below(2.6e6)).toISOString();
    return `B0251${below(5)},${time},${40.6 + 0.3 * north},${-74.1 + 0.4 * east}\r`;
  };
}

export const GENERATORS = {
  districts: { header: housing.HEADER, rows: () => housing.districts(SEED) },
  city: { header: uber.HEADER, rows: () => uber.pickups(SEED) },
  towns: { header: "Time,Lat,Lon", rows: towns },
  streets: { header: "Base,Time,Lat,Lon\r", rows: streets },
} satisfies Record<string, Generator>;

export type GeneratorName = keyof typeof GENERATORS;
