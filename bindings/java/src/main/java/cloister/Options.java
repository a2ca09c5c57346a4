package cloister;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Which server, and what it must prove: the command line's options. With none, its defaults and login apply. */
public final class Options {
    private final List<String> words = new ArrayList<>();

    /** A server on this machine, by its data folder. */
    public Options data(Path folder) {
        return add("data", folder);
    }

    /** A server elsewhere, which needs a saved login or {@link #mrenclave}. */
    public Options url(String url) {
        return add("url", url);
    }

    public Options mrenclave(String hex) {
        return add("mrenclave", hex);
    }

    public Options collateral(String fileOrUrl) {
        return add("collateral", fileOrUrl);
    }

    public Options collateralCa(Path file) {
        return add("collateral-ca", file);
    }

    /** May be repeated. */
    public Options acceptTcb(String status) {
        return add("accept-tcb", status);
    }

    /** Accepts a simulated quote, which proves nothing. */
    public Options allowSimulated() {
        return add("allow-simulated", true);
    }

    public Options ca(Path file) {
        return add("ca", file);
    }

    /** A tenant's secret, or a token. */
    public Options tokenFile(Path file) {
        return add("token-file", file);
    }

    public Options token(String token) {
        return add("token", token);
    }

    private Options add(String name, Object value) {
        words.addAll(List.of(name, Objects.requireNonNull(value, name).toString()));
        return this;
    }

    long connect() throws CloisterException {
        String[] copy = words.toArray(String[] ::new);
        return Native.connect(Native.pack(copy), copy.length / 2);
    }
}
