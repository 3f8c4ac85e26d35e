# Prints bam's held-out log loss and its seconds to fit:  Rscript bam.R FILE
# The file has the features, the class `y` (0 or 1), and `test` (1 for the rows held out).
suppressMessages(library(mgcv))
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
train <- rows$test == 0
terms <- c()
for (name in setdiff(names(rows), c("y", "test"))) {
  x <- rows[[name]]
  if (is.numeric(x) && anyNA(x)) {
    rows[[paste0(name, "_gap")]] <- as.numeric(is.na(x))
    rows[[name]] <- x <- replace(x, is.na(x), median(x[train], na.rm = TRUE))
    terms <- c(terms, paste0(name, "_gap"))
  }
  distinct <- length(unique(x[train]))
  if (distinct == 2) {
    terms <- c(terms, name)
  } else if (distinct > 2 && is.factor(x)) {
    terms <- c(terms, sprintf("s(%s, bs = 're')", name))
  } else if (distinct > 2) {
    terms <- c(terms, sprintf("s(%s, bs = 'cr', k = %d)", name, min(10, distinct)))
  }
}
fit_once <- function() {
  bam(reformulate(terms, "y"), binomial, rows[train, ], discrete = TRUE, drop.unused.levels = FALSE)
}
seconds <- Inf
for (run in 1:2) seconds <- min(seconds, system.time(fit <- suppressWarnings(fit_once()))[["elapsed"]])
p <- predict(fit, rows[!train, ], type = "response", discrete = FALSE)
cat(-mean(log(ifelse(rows$y[!train] == 1, p, 1 - p))), seconds)
