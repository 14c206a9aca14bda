-- The day's pickups by hour and base. Running a day again replaces its rows.
CREATE TABLE IF NOT EXISTS {hourly} (day DATE, hour INT, base STRING, pickups BIGINT) PARTITIONED BY (day);

SET spark.sql.sources.partitionOverwriteMode = dynamic;
INSERT OVERWRITE {hourly}
SELECT day, hour(at), base, count(*) FROM {trips} WHERE day = {day} GROUP BY ALL;

-- The last query is the job's result.
SELECT base, sum(pickups) AS pickups FROM {hourly} WHERE day = {day} GROUP BY base;
