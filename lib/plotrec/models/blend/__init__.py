"""The default model: several simpler ones, joined with weights that it learns on ratings that it holds back."""
