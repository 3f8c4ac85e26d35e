# Writes gam.json, the figures that the tests hold `gam` to:  Rscript tests/reference/gam.R
# Needs carData, jsonlite, mgcv and survival.
suppressMessages(library(mgcv))
every <- function(x, step) unname(as.matrix(x)[seq(1, NROW(x), step), ])
cases <- list()

blood <- transform(survival::flchain, sex = factor(sex))
fit <- gam(death ~ s(age) + s(log(lambda)) + s(sample.yr, k = 9) + sex, binomial, blood, method = "REML")
terms <- predict(fit, data.frame(age = c(55, 65, 75, 85), lambda = 1, sample.yr = 1997, sex = "F"), "terms", se.fit = TRUE)
cases$curves <- list(
  probabilities = every(fitted(fit), 100), deviance = deviance(fit),
  age = unname(terms$fit[, "s(age)"]), age_errors = unname(terms$se.fit[, "s(age)"])
)

words <- subset(carData::GSSvocab, !is.na(vocab))
fit <- gam(vocab > 6 ~ s(year, bs = "re"), binomial, words, method = "REML")
cases$levels <- list(
  log_odds = as.vector(predict(fit, data.frame(year = levels(words$year)))), edf = sum(fit$edf[-1])
)

votes <- transform(carData::BEPS, vote = as.integer(vote) - 1)
fit <- gam(list(vote ~ s(age) + s(Europe, k = 8), ~ s(age) + s(Europe, k = 8)), multinom(K = 2), votes)
cases$classes <- every(predict(fit, type = "response"), 30)

people <- carData::TitanicSurvival[!is.na(carData::TitanicSurvival$age), ]
fit <- gam(survived ~ sex * passengerClass + s(age, by = sex), binomial, people, method = "REML")
cases$pairs <- every(fitted(fit), 15)

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
jsonlite::write_json(cases, file.path(dirname(script), "gam.json"), digits = 5, auto_unbox = TRUE)
