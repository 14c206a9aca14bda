"""SQL scripts, for a job's `.sql` program and for `sparkyard sql`."""
