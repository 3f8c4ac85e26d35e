# Writes r.json, the figures that the tests hold oddsmith to:  Rscript tests/reference/make.R
# Needs MASS, VGAM, brglm2, class, e1071, glmnet, jsonlite and pROC.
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

cases$made_with <- R.version.string
writeLines(jsonlite::toJSON(cases, digits = 12, auto_unbox = TRUE), "tests/reference/r.json")
