from service.jobs.running import Jobs as Jobs
