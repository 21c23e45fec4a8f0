# A program of its own, so that `snodo` need not load FTXUI.
snodo_program(snop snodo_flow ftxui::component)
