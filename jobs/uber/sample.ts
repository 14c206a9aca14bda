import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { randomLcg, randomNormal } from "d3-random";
import type { SampleWriter } from "../../model/job/input";

export const HEADER = '"Date/Time","Lat","Lon","Base"';

/** Rough places in and around New York: the share of pickups up to and including each, and its radius in degrees. */
const PLACES = [
  { upTo: 0.34, lat: 40.755, lon: -73.982, radius: 0.011 },
  { upTo: 0.62, lat: 40.724, lon: -74.0, radius: 0.011 },
  { upTo: 0.76, lat: 40.78, lon: -73.962, radius: 0.014 },
  { upTo: 0.84, lat: 40.683, lon: -73.972, radius: 0.018 },
  { upTo: 0.89, lat: 40.715, lon: -73.95, radius: 0.012 },
  { upTo: 0.915, lat: 40.77, lon: -73.868, radius: 0.003 },
  { upTo: 0.94, lat: 40.646, lon: -73.784, radius: 0.004 },
  { upTo: 0.95, lat: 40.693, lon: -74.179, radius: 0.003 },
  { upTo: 0.994, lat: 40.76, lon: -73.93, radius: 0.07 },
  { upTo: 1, lat: 40.8, lon: -73.9, radius: 0.25 },
] as const;

/** Makes invented pickups, one line a call. The published files have four decimals. */
export function pickups(seed: number): () => string {
  const uniform = randomLcg(seed);
  const normal = randomNormal.source(uniform)();
  const below = (limit: number): number => Math.floor(limit * uniform());
  return () => {
    const draw = uniform();
    const { lat, lon, radius } = PLACES.find((place) => draw < place.upTo) ?? PLACES[0];
    const near = (degrees: number): string => (degrees + radius * normal()).toFixed(4);
    const time = `4/${1 + below(30)}/2014 ${below(24)}:${below(6)}${below(10)}:00`;
    return `"${time}",${near(lat)},${near(lon)},"B0251${below(5)}"`;
  };
}

const writeSample: SampleWriter = (dir) =>
  writeFile(join(dir, "uber-sample.csv"), [HEADER, ...Array.from({ length: 20_000 }, pickups(1)), ""].join("\n"));

export default writeSample;
