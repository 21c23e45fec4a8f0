snodo_library(snodo_panes panes snodo_base ftxui::dom)
# A program of its own, so that `snodo` need not load FTXUI.
snodo_program(snop snodo_panes snodo_flow ftxui::component)
