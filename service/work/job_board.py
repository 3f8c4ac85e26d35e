from service.jobs.board import JobBoard as JobBoard
