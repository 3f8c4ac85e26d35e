# Writes r.json, the figures that the tests hold oddsmith to:  Rscript tests/reference/make.R
# Needs MASS, VGAM, brglm2, car, class, e1071, glmnet, jsonlite, pROC, sandwich and survey.
suppressMessages(library(MASS))
tight <- glm.control(epsilon = 1e-14, maxit = 200)
sorted <- function(x) factor(as.character(x))
head5 <- function(p) unname(as.matrix(p)[1:5, , drop = FALSE])
logistic <- function(fit) {
  table <- unname(coef(summary(fit)))
  list(estimate = table[, 1], std_error = table[, 2], p_value = table[, 4])
}
cases <- list()

births <- transform(birthwt, race = factor(race), ftv = factor(ftv))
fit <- glm(low ~ age + I(age^2) + race + age:race, binomial, births, control = tight)
link <- predict(fit, births[1:5, ], se.fit = TRUE)
cases$glm <- c(logistic(fit), list(
  deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit),
  df_residual = fit$df.residual, deviance_residuals = unname(quantile(residuals(fit))),
  intervals = unname(plogis(link$fit + outer(link$se.fit, qnorm(c(0.05, 0.95)))))
))
fit <- glm(type ~ ., binomial, Pima.tr, control = tight)
roc <- pROC::roc(Pima.te$type, predict(fit, Pima.te, type = "response"), direction = "<", quiet = TRUE)
cases$roc <- as.numeric(pROC::ci.auc(roc))

homes <- housing[rep(seq_len(nrow(housing)), housing$Freq), ]
homes[1:4] <- lapply(homes[1:4], sorted)
fit <- VGAM::vglm(Sat ~ Infl + Type + Cont, VGAM::multinomial(refLevel = 1), homes, epsilon = 1e-11)
by_class <- function(x) as.vector(t(matrix(x, nrow = 2)))
cases$multinomial <- list(
  estimate = by_class(VGAM::coef(fit)), std_error = by_class(sqrt(diag(VGAM::vcov(fit)))),
  deviance = VGAM::deviance(fit), df_residual = fit@df.residual
)

cases$firth <- logistic(glm(
  low ~ lwt + ftv, binomial, births, method = brglm2::brglmFit, type = "AS_mean",
  start = rep(0, 7), epsilon = 1e-11, maxit = 5000, slowit = 0.3
))
fit <- brglm2::brmultinom(
  Species ~ Sepal.Length + Sepal.Width, iris, type = "AS_mean", epsilon = 1e-10, maxit = 5000, slowit = 0.5
)
cases$firth_multinomial <- list(
  estimate = as.vector(t(coef(fit))), std_error = as.vector(t(summary(fit)$standard.errors))
)

for (alpha in c(0, 0.5, 1)) {
  penalty <- c("ridge", "elastic_net", "lasso")[1 + 2 * alpha]
  net <- function(x, y, family) {
    glmnet::glmnet(as.matrix(x), y, family, alpha = alpha, lambda = c(0.2, 0.05, 0.02), thresh = 1e-20, maxit = 1e7)
  }
  cases[[penalty]] <- list(
    estimate = as.numeric(coef(net(Pima.tr[1:7], Pima.tr$type, "binomial"))[, 3]),
    iris = head5(predict(net(iris[1:4], iris$Species, "multinomial"), as.matrix(iris[71:75, 1:4]), type = "response")[, , 3])
  )
}

glass <- transform(fgl, type = sorted(type))
priors <- c(0.1, 0.1, 0.2, 0.2, 0.3, 0.1)
fit <- lda(type ~ RI + Na + Mg + Al, glass, prior = priors)
cases$lda <- list(
  probabilities = head5(predict(fit)$posterior), scaling = unname(abs(fit$scaling)),
  proportion_of_trace = fit$svd^2 / sum(fit$svd^2), means = unname(fit$means)
)
cases$qda <- list(probabilities = head5(predict(qda(type ~ RI + Na + Mg + Al, glass, prior = priors))$posterior))
fit <- e1071::naiveBayes(factor(low) ~ age + lwt + race + ftv, births, laplace = 1)
cases$naive_bayes <- list(probabilities = head5(predict(fit, births, type = "raw")))
scaled <- scale(Pima.tr[1:7])
new <- scale(Pima.te[1:7], attr(scaled, "scaled:center"), attr(scaled, "scaled:scale"))
cases$knn <- as.character(class::knn(scaled, new, Pima.tr$type, k = 7))[1:60]

# Formulas. R orders terms by their degree, and variables by their first appearance.
mothers <- carData::Mroz
fit <- glm(lfp ~ splines::ns(age, 4) + log1p(k618) + sqrt(k5) + wc * I(inc^2), binomial, mothers, control = tight)
far <- data.frame(age = c(18, 30, 45.5, 60, 75), k618 = 1, k5 = 0, wc = "yes", inc = 20)
cases$formula <- c(logistic(fit), list(far = unname(predict(fit, far, type = "response"))))
tied <- c(0, 1, 2, 2, 2, 2, 2, 2, 3, 5, 9)
cases$splines <- lapply(1:5, function(df) unname(predict(splines::ns(tied, df), c(-3, 0, 1.5, 2, 4, 9, 12))[, , drop = FALSE]))
orders <- c("a*b*c", "c:a + b + a", "(a + b):(c + d)", "(a + b) * (c + d) - b:c", "d*. - a", "a*b - a + a", "b:a:a + a:b")
columns <- data.frame(y = 0, a = 0, b = 0, c = 0, d = 0)
cases$term_orders <- lapply(setNames(orders, orders), function(right) {
  I(attr(terms(as.formula(paste("y ~", right)), data = columns), "term.labels"))
})

# Tests of whole terms.
fit <- glm(low ~ age + log(lwt) + race + ftv + smoke, binomial, subset(births, ftv %in% 0:2), control = tight)
wald <- car::Anova(fit, test.statistic = "Wald")
ratios <- drop1(fit, test = "LRT")[-1, ]
cases$tests <- list(
  df = wald$Df, wald = wald$Chisq, wald_p = wald$`Pr(>Chisq)`, likelihood_ratio = ratios$LRT,
  likelihood_ratio_p = ratios$`Pr(>Chi)`, vif = unname(car::vif(fit)[, 1]), odds_limits = unname(exp(confint.default(fit)))
)
fit <- VGAM::vglm(Sat ~ Infl + Type + Cont, VGAM::multinomial(refLevel = 1), homes, epsilon = 1e-11)
joint <- function(b, v, wanted) as.numeric(b[wanted] %*% solve(v[wanted, wanted], b[wanted]))
cases$multinomial_tests <- list(
  wald = sapply(c("Infl", "Type", "Cont"), USE.NAMES = FALSE, function(term) {
    joint(VGAM::coef(fit), VGAM::vcov(fit), startsWith(names(VGAM::coef(fit)), term))
  }),
  likelihood_ratio = sapply(c(Sat ~ Type + Cont, Sat ~ Infl + Cont, Sat ~ Infl + Type), function(smaller) {
    VGAM::deviance(VGAM::vglm(smaller, VGAM::multinomial(refLevel = 1), homes)) - VGAM::deviance(fit)
  })
)

# Sandwich errors: HC0 times G / (G - 1).
infections <- transform(bacteria, trt = sorted(trt))
fit <- glm(y ~ trt + week, binomial, infections, control = tight)
clustered <- sandwich::vcovCL(fit, cluster = ~ID, type = "HC0")
link <- drop(model.matrix(fit)[1:3, ] %*% coef(fit))
link_errors <- sqrt(diag(model.matrix(fit)[1:3, ] %*% clustered %*% t(model.matrix(fit)[1:3, ])))
cases$sandwich <- list(
  rows = unname(sqrt(diag(sandwich::vcovCL(fit, type = "HC0")))), clusters = unname(sqrt(diag(clustered))),
  wald = joint(coef(fit), clustered, 2:3), intervals = unname(plogis(link + outer(link_errors, qnorm(c(0.025, 0.975)))))
)
voters <- transform(carData::CES11, importance = sorted(importance))
survey_fit <- function(ids) {
  design <- survey::svydesign(ids = ids, weights = ~weight, data = voters)
  fit <- survey::svyglm(abortion ~ gender + importance, design, family = quasibinomial, control = tight)
  list(estimate = unname(coef(fit)), std_error = unname(survey::SE(fit)), deviance = deviance(fit))
}
cases$survey <- list(rows = survey_fit(~1), clusters = survey_fit(~province))
# A multinomial model is a Poisson one with a term for each row, whose clustered sandwich is the same.
flowers <- transform(iris, row = factor(1:150), plot = (0:149) %% 30)
long <- merge(flowers, data.frame(class = levels(iris$Species)))
slopes <- with(long, sapply(levels(Species)[-1], function(k) (class == k) * cbind(1, Sepal.Width), simplify = "array"))
fit <- glm(I(1 * (class == Species)) ~ 0 + matrix(slopes, 450) + row, poisson, long, control = tight)
cases$multinomial_sandwich <- lapply(list(rows = long$row, clusters = long$plot), function(units) {
  unname(sqrt(diag(sandwich::vcovCL(fit, cluster = units, type = "HC0")))[1:4])
})

fit <- glm(survived ~ sex + age + passengerClass, binomial, carData::TitanicSurvival, control = tight)
cases$complete_rows <- c(logistic(fit), list(rows = nobs(fit)))

cases$made_with <- R.version.string
writeLines(jsonlite::toJSON(cases, digits = 12, auto_unbox = TRUE), "tests/reference/r.json")
